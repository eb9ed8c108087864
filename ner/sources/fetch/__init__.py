"""Clients for the services that publish the Parliament's records."""

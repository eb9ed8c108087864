"""Training of stance models: fine-tuning on labelled names, and distillation into the small network."""

"""The fields that a user's table can provide, each with its default column names in order of precedence."""

FIELD_HEADERS = {
    "text": ("text", "texts", "speech", "speechtext", "content", "body", "transcript", "fulltext", "sentence"),
    "id": ("id", "speechid", "docid"),
    "date": ("date", "day", "sittingdate", "speechdate", "debatedate", "sessiondate", "datetime", "year"),
    "title": ("agendatitle", "title", "agenda", "debate", "agendaitem", "debatetitle"),
    "speaker": ("speakername", "speakerfullname", "speaker", "membername", "mepname", "fullname", "name", "author"),
    "speaker-id": ("mepid", "speakerid", "personid"),
    "role": ("speakerrole", "role"),
    "group": ("speakergroup", "group", "politicalgroup", "epgroup", "epg"),
    "party": ("speakerparty", "party", "partyname", "nationalparty", "politicalparty"),
    "country": ("speakercountry", "country", "iso3country"),
    "language": ("language", "lang"),
    "number": ("number", "docno"),
    "chair": ("chair", "ischair", "moderator"),
    "sentence": ("sentencenumber", "sentenceno", "sentencenr"),
}

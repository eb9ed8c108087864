"""The knowledge base: all bundled entity data. Each file in `data/` is parsed on first use.

    entities/*.csv   one `EntityRecord` per row                        `load_entities`, `load_registry_entities`
    people.csv       one `RegistryPerson` (a subclass) per row         `load_registry_people`
    leaders.csv      more of them (generated)                          `load_leaders`
    member*.csv      the members and their parties (generated)         the module `members`
    former_ids.csv   the successor of each merged or renamed id        `load_former_ids`
    groups.toml      the political groups' acronyms and dates          `load_political_groups`
    parliaments.toml the names, cues and aliases of other parliaments  the module `parliaments`
    facts.toml       the ids and aliases that linking rules depend on  `load_facts`
    places.tsv.gz    cities and regions (generated)                    `find_place`, `find_town_in_region`
    areas.toml       the countries of areas such as the Middle East    `list_area_parts`
    generated/       entities, parents and Wikidata ids from sources   `load_entities`, `iterate_source_aliases`
    senses.toml      the names that have a second sense                the module `senses`
    sense_*.tsv.gz   the classifiers of those senses (generated)       the module `senses`
    common_words/    the words that are rarely names (generated)       the module `senses`
    act_names/       the searched names of acts and policies           `ner.kb.act_names`
    aliases/         a curated and a generated file per language       `load_core_aliases`, `iterate_registry_aliases`

The column `tiers` of entities/ holds `core`, `registry` or both. A core entity has its aliases in `aliases/`, and
most of them are searched for in every text. A registry entity has its aliases in its row, and they are linked in spans
from the tagger, or by `ner.linking.missed_names`. Core aliases take precedence over registry aliases, those over
places, and those over the aliases in generated/, which also never change the type of a span.

`compute_kb_version` hashes the parsed content of all files, so a change to a comment does not relink any speech.
`ner.io.index_cache` stores the indexes that are built from these files.
"""

from ner.kb.aliases import iterate_curated_aliases as iterate_curated_aliases
from ner.kb.aliases import iterate_registry_aliases as iterate_registry_aliases
from ner.kb.aliases import iterate_source_aliases as iterate_source_aliases
from ner.kb.aliases import load_core_aliases as load_core_aliases
from ner.kb.loading import add_registry_attributes as add_registry_attributes
from ner.kb.loading import compute_kb_version as compute_kb_version
from ner.kb.loading import get_data_date as get_data_date
from ner.kb.loading import load_all_records as load_all_records
from ner.kb.loading import load_entities as load_entities
from ner.kb.loading import load_facts as load_facts
from ner.kb.loading import load_former_ids as load_former_ids
from ner.kb.loading import load_leaders as load_leaders
from ner.kb.loading import load_political_groups as load_political_groups
from ner.kb.loading import load_registry_entities as load_registry_entities
from ner.kb.loading import load_registry_people as load_registry_people
from ner.kb.places import find_place as find_place
from ner.kb.places import find_town_in_region as find_town_in_region
from ner.kb.places import list_area_parts as list_area_parts
from ner.kb.places import load_place_parents as load_place_parents

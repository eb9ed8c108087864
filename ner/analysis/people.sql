-- The views of the people whom speeches name. They follow views.sql.

-- One row per person and day with a speech, if a membership of that person includes the day.
CREATE OR REPLACE TEMPORARY VIEW _person_days AS
SELECT person_id, date, bool_or(kind <> 'printed group' AND kind NOT LIKE 'attribute:%') AS has_seat,
    max(if(kind = 'seat', latest_body, NULL)) AS seat_country,
    coalesce(max(if(kind = 'group', latest_body, NULL)), max(if(kind = 'printed group', latest_body, NULL))) AS named_group,
    max(if(kind = 'party', latest_body, NULL)) AS named_party, max(if(kind = 'committee', bodies, NULL)) AS named_committees,
    CASE WHEN bool_or(kind LIKE 'attribute:%') THEN
        map_from_entries(array_sort(array_agg(struct(substring(kind, 11), latest_body)) FILTER (WHERE kind LIKE 'attribute:%')))
    END AS named_attributes
FROM (
    SELECT person_id, date, kind, max_by(body, first_day || body) AS latest_body, array_sort(array_distinct(array_agg(body))) AS bodies
    FROM (
        SELECT person_id, membership.kind, membership.first AS first_day, membership.last AS last_day, CASE
            WHEN membership.kind IN ('group', 'printed group') THEN {group_family}
            WHEN membership.kind <> 'seat' OR length(membership.body) = 2 THEN membership.body
        END AS body
        FROM (SELECT person_id, explode(memberships) AS membership FROM people) person_memberships
    ) dated_memberships
    JOIN (SELECT DISTINCT date, CAST(date AS STRING) AS day FROM speeches) speech_days ON day BETWEEN first_day AND last_day
    GROUP BY person_id, date, kind
) current_memberships
GROUP BY person_id, date;

CREATE OR REPLACE TEMPORARY VIEW sitting_members AS
SELECT date, person_id, name, gender AS named_gender, named_group, named_party, coalesce(seat_country, country) AS named_country,
    named_committees, named_attributes
FROM _person_days JOIN people USING (person_id) WHERE has_seat;

CREATE OR REPLACE TEMPORARY VIEW person_mentions AS
SELECT m.*, coalesce(has_seat, false) AS is_named_member, p.gender AS named_gender, named_group, named_party,
    coalesce(seat_country, p.country) AS named_country, named_committees, named_attributes
FROM entity_mentions m LEFT JOIN people p ON entity_id = p.person_id LEFT JOIN _person_days d ON entity_id = d.person_id AND m.date = d.date
WHERE type = 'PER';

-- The chair is left out, because it reads out agendas and gives the floor.
CREATE OR REPLACE TEMPORARY VIEW who_names_whom AS
SELECT min(speaker_name) AS speaker_name, min(entity) AS named_name, count(*) AS mentions, count(DISTINCT speech_id) AS speeches,
    min(date) AS first_date, max(date) AS last_date, speaker_id, entity_key AS named_key
FROM entity_mentions WHERE type = 'PER' AND speaker_id <> entity_key AND speaker_role IS DISTINCT FROM 'chair' GROUP BY speaker_id, entity_key;

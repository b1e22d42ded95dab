-- Adoption: a new table whose first files are already there. docs/adopt.md is the tour.

CREATE TABLE adoption_part (
    request_id uuid NOT NULL,
    part integer NOT NULL,
    staged_at timestamptz NOT NULL DEFAULT now(),
    subject bytea NOT NULL,
    -- one item for each file
    keys text[] NOT NULL,
    partitions bytea[] NOT NULL,
    row_counts bigint[] NOT NULL,
    sizes bigint[] NOT NULL,
    fingerprints bytea[] NOT NULL,
    bounds bytea[] NOT NULL,
    -- one item for each partition that may be new
    new_partitions bytea[] NOT NULL,
    descriptions text[] NOT NULL,
    PRIMARY KEY (request_id, part)
);
-- These rows last for seconds, so compressing them would only cost time.
ALTER TABLE adoption_part
    ALTER keys SET STORAGE EXTERNAL, ALTER partitions SET STORAGE EXTERNAL,
    ALTER row_counts SET STORAGE EXTERNAL, ALTER sizes SET STORAGE EXTERNAL,
    ALTER fingerprints SET STORAGE EXTERNAL, ALTER bounds SET STORAGE EXTERNAL,
    ALTER new_partitions SET STORAGE EXTERNAL, ALTER descriptions SET STORAGE EXTERNAL;
COMMENT ON TABLE adoption_part IS 'The files of adoptions that are under way, still invisible.';
COMMENT ON COLUMN adoption_part.subject IS
    'A hash of the folder and the table that the files were checked against.';

CREATE FUNCTION places_nest(a text, b text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN starts_with(a || '/', b || '/') OR starts_with(b || '/', a || '/');

-- Held by whoever adopts a folder or moves the warehouse, so that each sees the others' places.
CREATE FUNCTION hold_places() RETURNS void LANGUAGE sql
RETURN pg_advisory_xact_lock(1952543342, 4);

-- A dropped table does not count: nothing is written or deleted there, and a folder that was
-- adopted by mistake must not stand in the way for as long as the table can be undropped.
CREATE FUNCTION adopted_folders() RETURNS TABLE (url text, table_name text, table_id bigint)
LANGUAGE sql STABLE AS $$
    SELECT l.url, n.name || '.' || t.name, t.table_id
    FROM tarn.table_info t JOIN tarn.namespace n USING (namespace_id)
    JOIN tarn.location l ON l.location_id = t.adopted_location_id
    WHERE t.dropped_at IS NULL
$$;

CREATE FUNCTION check_moved_warehouse() RETURNS trigger
LANGUAGE plpgsql SET search_path = tarn AS $$
DECLARE
    other record;
BEGIN
    PERFORM hold_places();
    SELECT * INTO other FROM adopted_folders() WHERE places_nest(url, NEW.warehouse);
    IF FOUND THEN
        RAISE 'the warehouse % overlaps %, which the table "%" adopted; choose another',
            NEW.warehouse, other.url, other.table_name USING ERRCODE = 'TA001';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER warehouse_moves BEFORE UPDATE OF warehouse ON catalog_info FOR EACH ROW
    WHEN (OLD.warehouse IS DISTINCT FROM NEW.warehouse) EXECUTE FUNCTION check_moved_warehouse();

-- Locations never nest (G3). Several tables can adopt the very same folder.
CREATE FUNCTION check_adoptable(folder text, daemon_warehouse text, adopter text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    other record;
BEGIN
    SELECT * INTO other FROM (
        SELECT daemon_warehouse UNION ALL SELECT warehouse FROM catalog_info
        UNION ALL SELECT url FROM location WHERE NOT adopted
    ) own (url) WHERE places_nest(url, folder) LIMIT 1;
    IF FOUND THEN
        RAISE 'cannot adopt %: it overlaps %, where Tarn writes and deletes files',
            folder, other.url USING ERRCODE = 'TA001';
    END IF;
    SELECT * INTO other FROM adopted_folders() WHERE url <> folder AND places_nest(url, folder);
    IF FOUND THEN
        RAISE 'cannot adopt %: it overlaps %, which % adopted', folder, other.url,
            CASE WHEN holds(adopter, 'read', 'table', other.table_id)
                THEN format('the table "%s"', other.table_name) ELSE 'another table' END
            USING ERRCODE = 'TA001';
    END IF;
END $$;

CREATE FUNCTION check_adoption(
    namespace_name text, table_name text, folder text, daemon_warehouse text, adopter text
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM table_info t JOIN namespace n USING (namespace_id)
        WHERE n.name = namespace_name AND t.name = table_name AND t.dropped_at IS NULL
    ) THEN
        RAISE 'the table "%.%" already exists', namespace_name, table_name USING ERRCODE = 'TA003';
    END IF;
    PERFORM check_adoptable(folder, daemon_warehouse, adopter);
END $$;

CREATE FUNCTION stage_adoption(staged adoption_part) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- As in create_table, a repeat waits here for the first attempt to end.
    PERFORM pg_advisory_xact_lock(commit_lock_key(staged.request_id));
    IF NOT EXISTS (SELECT FROM table_info WHERE create_request = staged.request_id) THEN
        INSERT INTO adoption_part SELECT staged.* ON CONFLICT DO NOTHING;
    END IF;
    DELETE FROM adoption_part WHERE (request_id, part) IN (
        SELECT request_id, part FROM adoption_part WHERE staged_at < now() - interval '1 day'
        FOR UPDATE SKIP LOCKED);
END $$;

CREATE FUNCTION check_adoption_parts(
    request uuid, last_part integer, expected_subject bytea, most_files integer
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    staged record;
    parts integer := 0;
    files bigint := 0;
    last_key text COLLATE "C" := '';
BEGIN
    FOR staged IN
        SELECT part, subject, keys FROM adoption_part WHERE request_id = request ORDER BY part
        FOR UPDATE
    LOOP
        IF staged.part > last_part OR staged.subject <> expected_subject
            OR staged.keys[1] <= last_key
        THEN
            RAISE 'part % does not fit the others of this adoption', staged.part
                USING ERRCODE = 'TA001';
        END IF;
        parts := parts + 1;
        files := files + cardinality(staged.keys);
        last_key := coalesce(staged.keys[cardinality(staged.keys)], last_key);
    END LOOP;
    IF parts <= last_part THEN
        RAISE 'only % of the % parts of this adoption are here; start it again',
            parts, last_part + 1 USING ERRCODE = 'TA001';
    ELSIF files > most_files THEN
        RAISE 'a table adopts at most % files, not %', most_files, files USING ERRCODE = 'TA008';
    END IF;
END $$;

-- Follows create_table in one transaction, and makes the staged files version 1.
CREATE FUNCTION finish_adoption(
    request uuid, last_part integer, expected_subject bytea, most_files integer, folder text,
    daemon_warehouse text, packed_adoption bytea, adopter text, remark text
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    made table_info;
    place bigint;
    staged adoption_part;
    files bigint := 0;
    total_rows bigint := 0;
BEGIN
    SELECT * INTO STRICT made FROM table_info WHERE create_request = request;
    IF made.adoption IS NOT NULL THEN
        RETURN made.table_id;
    ELSIF made.created_at <> now() THEN
        RAISE 'the request id % has already created a table', request USING ERRCODE = 'TA003';
    END IF;
    PERFORM check_adoption_parts(request, last_part, expected_subject, most_files);

    PERFORM hold_places();
    PERFORM check_adoptable(folder, daemon_warehouse, adopter);
    -- The update keeps clean-up from forgetting a location that no table had a moment ago.
    INSERT INTO location (url, adopted) VALUES (folder, true)
    ON CONFLICT (url) DO UPDATE SET adopted = location.adopted RETURNING location_id INTO place;
    UPDATE table_info SET adopted_location_id = place, adoption = packed_adoption
    WHERE table_id = made.table_id;

    FOR staged IN SELECT * FROM adoption_part WHERE request_id = request ORDER BY part LOOP
        INSERT INTO partition_info (table_id, partition, spec_version, bucket_count, description)
        SELECT made.table_id, unnest(staged.new_partitions), 0, 1, unnest(staged.descriptions)
        ON CONFLICT DO NOTHING;
        INSERT INTO membership (
            table_id, membership_id, position, added_version, location_id, row_count, size_bytes,
            bucket, bucket_count, partition, key, key_lower, key_upper, bounds, fingerprint)
        SELECT made.table_id, 9999999 + files + n, 9999999 + files + n, 1, place, f.row_count,
            f.size, 0, 1, f.partition, f.key, '', '', f.bounds, f.fingerprint
        FROM unnest(staged.keys, staged.partitions, staged.row_counts, staged.sizes,
                    staged.fingerprints, staged.bounds)
            WITH ORDINALITY f (key, partition, row_count, size, fingerprint, bounds, n);
        files := files + cardinality(staged.keys);
        total_rows := total_rows + (SELECT coalesce(sum(n), 0) FROM unnest(staged.row_counts) n);
    END LOOP;
    DELETE FROM adoption_part WHERE request_id = request;

    UPDATE table_head SET version = 1 WHERE table_id = made.table_id;
    INSERT INTO table_version (
        table_id, version, committed_at, files_added, files_removed, rows_added, rows_removed,
        kind, operation, author, message)
    VALUES (made.table_id, 1, now(), files, 0, total_rows, 0, 'append', 'adopt', adopter, remark);
    RETURN made.table_id;
END $$;

-- The queue of maintenance, and the triggers that fill it. docs/maintenance.md is the tour.
--
-- Locks are taken in this order: a table's head, its backlog, its jobs by partition.

CREATE TYPE job_kind AS ENUM (
    'compaction', 'major_compaction', 'manual_compaction', 'cleanup', 'sweep', 'iceberg'
);

CREATE TABLE job (
    job_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    table_id bigint NOT NULL,
    kind job_kind NOT NULL,
    partition bytea NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL DEFAULT now(),
    due_at timestamptz NOT NULL DEFAULT now(),
    attempts integer NOT NULL DEFAULT 0,
    again boolean NOT NULL DEFAULT false,
    fence_version bigint,
    lease_id uuid UNIQUE,
    leased_at timestamptz,
    leased_until timestamptz,
    worker text,
    error text,
    UNIQUE (table_id, kind, partition)
);
CREATE INDEX job_turn ON job (table_id, due_at);
COMMENT ON TABLE job IS 'Maintenance that is still to be done. A finished job is deleted.';
COMMENT ON COLUMN job.table_id IS '0 if it is about the whole catalog.';
COMMENT ON COLUMN job.due_at IS 'When it can next be leased: after any lease, and any back-off.';
COMMENT ON COLUMN job.attempts IS 'Leases since it last succeeded.';
COMMENT ON COLUMN job.again IS 'It was asked for during this lease, so it will run once more.';
COMMENT ON COLUMN job.fence_version IS
    'A major or manual compaction has the positions up to this version to itself.';

CREATE TABLE backlog (
    table_id bigint NOT NULL,
    partition bytea NOT NULL,
    deltas bigint NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (table_id, partition)
) WITH (fillfactor = 50);
COMMENT ON TABLE backlog IS 'Partitions that were written lately.';
COMMENT ON COLUMN backlog.deltas IS 'Since it last asked for a compaction.';

CREATE TABLE sweep_schedule (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    period interval NOT NULL DEFAULT '5 minutes',
    requested_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE sweep_schedule IS 'One row: how often the catalog as a whole gets a sweep job.';
INSERT INTO sweep_schedule DEFAULT VALUES;

ALTER TABLE table_head
    ADD counted_version bigint NOT NULL DEFAULT 0,
    ADD next_count_version bigint NOT NULL DEFAULT 0,
    ADD next_count_at timestamptz NOT NULL DEFAULT '-infinity';
COMMENT ON COLUMN table_head.counted_version IS 'The backlog covers versions up to this one.';
COMMENT ON COLUMN table_head.next_count_version IS
    'The trigger sleeps until this version and next_count_at.';

-- By default a table is vacuumed when a fifth of it is dead, and its indexes only when 2% of its
-- pages are affected. The dead entries here lie just where the next commit and plan look, so they
-- must go sooner. Truncation is off because it locks out commits.
DO $$
DECLARE
    name text;
    share real;
BEGIN
    FOR name, share IN VALUES
        ('job', 0), ('backlog', 0), ('table_head', 0), ('writer', 0), ('membership', 0.002),
        ('table_version', 0.02), ('update_scope', 0.02), ('commit_outcome', 0.02),
        ('prepared_part', 0.02)
    LOOP
        EXECUTE format(
            'ALTER TABLE %I SET (autovacuum_vacuum_scale_factor = %s,'
            ' autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_limit = 2000,'
            ' vacuum_index_cleanup = on, vacuum_truncate = off)', name, share);
    END LOOP;
END $$;

CREATE VIEW jobs WITH (security_invoker) AS
SELECT j.job_id, j.kind,
    (SELECT n.name || '.' || t.name FROM table_info t JOIN namespace n USING (namespace_id)
     WHERE t.table_id = j.table_id) AS table_name,
    (SELECT p.description FROM partition_info p
     WHERE p.table_id = j.table_id AND p.partition = j.partition) AS partition,
    CASE WHEN j.leased_until > now() THEN 'running'
        WHEN j.attempts >= 5 THEN 'failed'
        WHEN j.attempts > 0 THEN 'retrying'
        ELSE 'waiting' END AS state,
    j.attempts, j.created_at, j.due_at, j.worker,
    CASE WHEN j.leased_until <= now() THEN 'the worker stopped renewing its lease'
        ELSE j.error END AS error,
    j.table_id
FROM job j;
COMMENT ON VIEW jobs IS 'The queue of maintenance.';

-- Any login can listen, so a catalog that has users names nothing.
CREATE FUNCTION announce_jobs() RETURNS trigger LANGUAGE plpgsql SET search_path = tarn AS $$
BEGIN
    PERFORM pg_notify('tarn_jobs', json_build_object(
        'id', j.job_id, 'kind', j.kind, 'table_id', j.table_id,
        'table', CASE WHEN NOT is_shared THEN j.table_name END,
        'partition', CASE WHEN NOT is_shared THEN left(j.partition, 500) END)::text)
    FROM jobs j, catalog_info WHERE singleton AND j.job_id = NEW.job_id;
    RETURN NULL;
END $$;
CREATE TRIGGER announce AFTER INSERT ON job FOR EACH ROW EXECUTE FUNCTION announce_jobs();

-- A conflict locks the job even where it changes nothing. So no worker can lease it, and look at
-- the table, before the caller's changes are visible.
CREATE FUNCTION request_job(wanted text, id bigint, partitions bytea[] DEFAULT '{""}')
RETURNS void LANGUAGE plpgsql SET search_path = tarn AS $$
BEGIN
    INSERT INTO job AS j (table_id, kind, partition)
    SELECT id, wanted::job_kind, p FROM unnest(partitions) p ORDER BY p
    ON CONFLICT (table_id, kind, partition)
    DO UPDATE SET again = true WHERE j.lease_id IS NOT NULL AND NOT j.again;
END $$;
COMMENT ON FUNCTION request_job IS 'Makes a job, unless the same one is waiting already.';

-- ---- What asks for compaction ----

-- NULL if compaction is off. A value that was edited by hand must not fail a commit.
CREATE FUNCTION compaction_deltas(properties jsonb) RETURNS integer LANGUAGE sql IMMUTABLE
RETURN CASE
    WHEN lower(properties ->> 'compaction_deltas') = 'off' THEN NULL
    WHEN properties ->> 'compaction_deltas' ~ '^[0-9]{1,9}$'
        THEN (properties ->> 'compaction_deltas')::integer
    ELSE 10 END;

-- Adds the versions since the last count to the backlog, and returns the partitions that now have
-- enough deltas. A delta is a commit's files there, or else one file for each bucket.
CREATE FUNCTION add_to_backlog(head table_head, enough integer) RETURNS bytea[]
LANGUAGE plpgsql AS $$
DECLARE
    crossed bytea[];
BEGIN
    WITH added AS (
        SELECT partition,
            greatest(count(DISTINCT added_version), count(*) / max(bucket_count)) AS deltas
        FROM membership m
        WHERE table_id = head.table_id AND fingerprint IS NULL
            AND membership_id >= (head.counted_version + 1) * 10000000
            AND membership_id < (head.version + 1) * 10000000
            AND (position = membership_id OR 'compaction' IS DISTINCT FROM (
                SELECT kind FROM table_version
                WHERE table_id = head.table_id AND version = m.added_version))
        GROUP BY partition
    ), counted AS (
        INSERT INTO backlog AS b (table_id, partition, deltas)
        SELECT head.table_id, partition, CASE WHEN deltas < enough THEN deltas ELSE 0 END FROM added
        ON CONFLICT (table_id, partition) DO UPDATE SET written_at = now(), deltas = CASE
            WHEN excluded.deltas > 0 AND b.deltas + excluded.deltas < enough
            THEN b.deltas + excluded.deltas ELSE 0 END
        RETURNING partition, deltas
    )
    SELECT array_agg(partition) INTO crossed FROM counted WHERE deltas = 0;
    RETURN crossed;
END $$;

-- The caller holds the head. Counting at every commit would slow them all, so this
-- also works out how long the trigger can sleep: until some partition could have enough deltas,
-- and for a moment more if the table is waiting for a worker anyway. The periodic pass counts
-- whatever the trigger has slept through.
CREATE FUNCTION count_deltas(id bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    head table_head;
    enough integer;
    crossed bytea[];
BEGIN
    SELECT * INTO head FROM table_head WHERE table_id = id;
    SELECT compaction_deltas(properties) INTO enough FROM table_info
    WHERE table_id = id AND dropped_at IS NULL;
    IF enough IS NOT NULL THEN
        crossed := add_to_backlog(head, enough);
    END IF;

    UPDATE table_head SET counted_version = version,
        next_count_version = version + coalesce(enough, 100) - (
            SELECT coalesce(max(deltas), 0)
            FROM (SELECT deltas FROM backlog WHERE table_id = id LIMIT 100) some_partitions),
        next_count_at = CASE
            WHEN EXISTS (SELECT FROM job WHERE table_id = id AND kind = 'compaction')
            THEN committed_at + interval '50 ms' ELSE '-infinity' END
    WHERE table_id = id;
    IF crossed IS NOT NULL THEN
        PERFORM request_job('compaction', id, crossed);
    END IF;
END $$;

CREATE FUNCTION on_new_version() RETURNS trigger LANGUAGE plpgsql SET search_path = tarn AS $$
BEGIN
    PERFORM count_deltas(NEW.table_id);
    RETURN NULL;
END $$;
-- Deferred, because a commit moves the head before it adds its files.
CREATE CONSTRAINT TRIGGER ask_for_compaction AFTER UPDATE OF version ON table_head
INITIALLY DEFERRED FOR EACH ROW
WHEN (NEW.version >= NEW.next_count_version AND NEW.committed_at >= NEW.next_count_at)
EXECUTE FUNCTION on_new_version();

CREATE FUNCTION on_table_dropped() RETURNS trigger LANGUAGE plpgsql SET search_path = tarn AS $$
BEGIN
    DELETE FROM backlog WHERE table_id = NEW.table_id;
    DELETE FROM job WHERE table_id = NEW.table_id AND kind IN ('compaction', 'major_compaction');
    RETURN NULL;
END $$;
CREATE TRIGGER cancel_compaction AFTER UPDATE OF dropped_at ON table_info FOR EACH ROW
WHEN (NEW.dropped_at IS NOT NULL) EXECUTE FUNCTION on_table_dropped();

-- A partition's values are users' data, and must not outlive it here.
CREATE FUNCTION on_partitions_deleted() RETURNS trigger
LANGUAGE plpgsql SET search_path = tarn AS $$
BEGIN
    DELETE FROM backlog b USING gone
    WHERE b.table_id = gone.table_id AND b.partition = gone.partition;
    DELETE FROM job j USING gone
    WHERE j.table_id = gone.table_id AND j.kind IN ('compaction', 'major_compaction')
        AND j.partition = gone.partition;
    RETURN NULL;
END $$;
CREATE TRIGGER cancel_compaction AFTER DELETE ON partition_info REFERENCING OLD TABLE AS gone
FOR EACH STATEMENT EXECUTE FUNCTION on_partitions_deleted();

CREATE FUNCTION has_files_to_merge(id bigint, wanted bytea) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM membership
    WHERE table_id = id AND partition = wanted AND removed_version IS NULL AND fingerprint IS NULL
    GROUP BY bucket HAVING count(*) > 1
);

-- ---- The periodic pass ----
-- Each step is a short transaction that waits for no commit, and says whether it left work undone.

CREATE FUNCTION take_pass() RETURNS boolean LANGUAGE sql
RETURN pg_try_advisory_xact_lock(1952543342, 6);

-- A table that is being written is left to its trigger.
CREATE FUNCTION pass_count_deltas() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[];
BEGIN
    ids := ARRAY(
        SELECT table_id FROM table_head
        WHERE version > counted_version AND committed_at < now() - interval '200 ms'
        LIMIT 20 FOR NO KEY UPDATE SKIP LOCKED);
    PERFORM count_deltas(id) FROM unnest(ids) id;
    RETURN cardinality(ids) = 20;
END $$;

CREATE FUNCTION pass_quiet_partitions() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    quiet record;
    seen integer := 0;
BEGIN
    FOR quiet IN
        SELECT table_id, partition FROM backlog WHERE written_at < now() - interval '1 minute'
        ORDER BY table_id, partition LIMIT 200 FOR UPDATE SKIP LOCKED
    LOOP
        seen := seen + 1;
        DELETE FROM backlog WHERE table_id = quiet.table_id AND partition = quiet.partition;
        IF has_files_to_merge(quiet.table_id, quiet.partition) AND EXISTS (
            SELECT FROM table_info
            WHERE table_id = quiet.table_id AND compaction_deltas(properties) IS NOT NULL
        ) THEN
            PERFORM request_job('compaction', quiet.table_id, ARRAY[quiet.partition]);
        END IF;
    END LOOP;
    RETURN seen = 200;
END $$;

CREATE FUNCTION pass_due_jobs() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM job WHERE kind = 'manual_compaction' AND leased_until < now();
    INSERT INTO job (table_id, kind)
    SELECT id, 'cleanup' FROM cleanup_due() id
    WHERE NOT EXISTS (SELECT FROM job WHERE table_id = id AND kind = 'cleanup')
    ON CONFLICT DO NOTHING;
    UPDATE sweep_schedule SET requested_at = now() WHERE requested_at + period <= now();
    IF FOUND THEN
        INSERT INTO job (table_id, kind) VALUES (0, 'sweep') ON CONFLICT DO NOTHING;
    END IF;
    RETURN false;
END $$;

-- ---- Leases ----

CREATE FUNCTION back_off(failures integer) RETURNS interval LANGUAGE sql IMMUTABLE
RETURN CASE WHEN failures < 1 THEN interval '0'
    ELSE least(4 ^ (least(failures, 10) - 1), 3600) * interval '1 second' END;

-- A manual compaction first keeps the others from starting, and then only the major ones.
CREATE VIEW leasable_job WITH (security_invoker) AS
SELECT * FROM job j
WHERE kind <> 'manual_compaction' AND NOT (kind IN ('compaction', 'major_compaction') AND EXISTS (
    SELECT FROM job m
    WHERE m.table_id = j.table_id AND m.kind = 'manual_compaction' AND m.leased_until > now()
        AND (m.fence_version IS NULL OR j.kind = 'major_compaction')));
COMMENT ON VIEW leasable_job IS 'The jobs that a worker can have once they are due.';

CREATE FUNCTION renew_job(lease uuid, lease_ms integer) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    expiry timestamptz := now() + lease_ms * interval '1 ms';
BEGIN
    UPDATE job SET leased_until = expiry, due_at = expiry + back_off(attempts - 1)
    WHERE lease_id = lease;
    RETURN FOUND;
END $$;

-- Tables take turns, starting after the one that this worker served last.
CREATE FUNCTION lease_job(
    lease uuid, worker_name text, kinds text[], lease_ms integer, last_table_id bigint
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    chosen bigint;
    after bigint;
BEGIN
    -- A repeat waits here for the first attempt to end.
    PERFORM pg_advisory_xact_lock(commit_lock_key(lease));
    IF renew_job(lease, lease_ms) THEN
        RETURN;
    END IF;
    FOREACH after IN ARRAY ARRAY[last_table_id, -1] LOOP
        SELECT job_id INTO chosen FROM leasable_job
        WHERE table_id > after AND due_at <= now() AND kind::text = ANY (kinds)
        ORDER BY table_id, due_at LIMIT 1 FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        UPDATE job SET lease_id = lease, leased_at = now(), worker = worker_name, again = false,
            attempts = attempts + 1, error = (SELECT error FROM jobs WHERE job_id = chosen)
        WHERE job_id = chosen;
        PERFORM renew_job(lease, lease_ms);
        RETURN;
    END LOOP;
END $$;

CREATE FUNCTION lock_live_head(id bigint) RETURNS bigint
LANGUAGE plpgsql SET lock_timeout = '1s' AS $$
BEGIN
    PERFORM FROM table_head WHERE table_id = id FOR NO KEY UPDATE;
    IF NOT EXISTS (SELECT FROM live_head(id)) THEN
        RAISE 'there is no table with id %; it may have been dropped', id USING ERRCODE = 'TA002';
    END IF;
    RETURN (SELECT version FROM table_head WHERE table_id = id);
END $$;

-- Call it until the job has a fence. A compaction that is running could still supersede this one,
-- so a young one is waited for and an old one is stopped. Of two manual ones, the later wins.
CREATE FUNCTION lease_manual_job(lease uuid, worker_name text, id bigint, lease_ms integer)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    latest bigint := lock_live_head(id);
BEGIN
    INSERT INTO job AS j (table_id, kind, attempts, lease_id, worker)
    VALUES (id, 'manual_compaction', 1, lease, worker_name)
    ON CONFLICT (table_id, kind, partition) DO UPDATE SET lease_id = lease, worker = worker_name;
    PERFORM renew_job(lease, lease_ms);

    UPDATE job SET lease_id = NULL, leased_until = NULL, attempts = attempts - 1, due_at = now()
    WHERE table_id = id AND leased_until > now()
        AND (kind = 'major_compaction'
            OR kind = 'compaction' AND leased_at < now() - interval '5 seconds');
    UPDATE job SET fence_version = CASE WHEN NOT EXISTS (
        SELECT FROM job WHERE table_id = id AND kind = 'compaction' AND leased_until > now()
    ) THEN latest END
    WHERE lease_id = lease;
END $$;

-- The columns of tarn.v1.CompactionAdvice.
CREATE FUNCTION compaction_advice(j job) RETURNS TABLE (
    fence_position bigint, update_position bigint, after_update_position bigint, quiet boolean
) LANGUAGE sql STABLE AS $$
    SELECT (1 + CASE WHEN j.kind <> 'compaction' THEN j.fence_version ELSE greatest(
            (SELECT fence_version FROM job
             WHERE table_id = j.table_id AND kind = 'major_compaction' AND partition = j.partition),
            (SELECT fence_version FROM job
             WHERE table_id = j.table_id AND kind = 'manual_compaction' AND leased_until > now()))
        END) * 10000000,
        u.read_version * 10000000 + 5000000, (u.version + 1) * 10000000,
        NOT EXISTS (SELECT FROM backlog WHERE table_id = j.table_id AND partition = j.partition)
    FROM (SELECT) one
    LEFT JOIN (
        SELECT version, read_version FROM update_scope WHERE table_id = j.table_id
        ORDER BY version DESC LIMIT 1
    ) u ON now() - interval '10 minutes' < (
        SELECT committed_at FROM table_version WHERE table_id = j.table_id AND version = u.version)
$$;

-- `failure` is NULL unless it failed. Returns whether the lease was held.
CREATE FUNCTION finish_job(
    lease uuid, given_back boolean, failure text, needs_major boolean, changed boolean
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    j job;
BEGIN
    SELECT * INTO j FROM job WHERE lease_id = lease FOR UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    IF j.kind = 'manual_compaction' OR NOT (given_back OR failure IS NOT NULL OR j.again) THEN
        DELETE FROM job WHERE job_id = j.job_id;
    ELSE
        UPDATE job SET lease_id = NULL, leased_until = NULL,
            attempts = CASE WHEN given_back THEN attempts - 1
                WHEN failure IS NULL THEN 0 ELSE attempts END,
            error = CASE WHEN given_back THEN error ELSE failure END,
            due_at = now() + back_off(CASE WHEN failure IS NULL THEN 0 ELSE attempts END)
        WHERE job_id = j.job_id;
    END IF;

    -- The fence is set here, between two of the partition's compactions, so none is across it.
    IF j.kind = 'compaction' AND needs_major AND NOT EXISTS (
        SELECT FROM job
        WHERE table_id = j.table_id AND kind = 'major_compaction' AND partition = j.partition
    ) THEN
        INSERT INTO job (table_id, kind, partition, fence_version)
        SELECT table_id, 'major_compaction', j.partition, version FROM live_head(j.table_id)
        ON CONFLICT DO NOTHING;
    END IF;
    IF j.kind = 'major_compaction' AND changed THEN
        INSERT INTO backlog (table_id, partition, deltas) VALUES (j.table_id, j.partition, 0)
        ON CONFLICT DO NOTHING;
    END IF;
    RETURN true;
END $$;

-- ---- What people ask for ----

CREATE FUNCTION retry_jobs(id bigint DEFAULT NULL) RETURNS bigint
LANGUAGE sql SET search_path = tarn AS $$
    WITH retried AS (
        UPDATE job SET due_at = now(), attempts = 0, lease_id = NULL, leased_until = NULL
        WHERE job_id IN (
            SELECT job_id FROM job
            WHERE (id IS NULL OR table_id = id) AND attempts > 0
                AND (leased_until IS NULL OR leased_until <= now())
            FOR UPDATE SKIP LOCKED)
        RETURNING 1
    )
    SELECT count(*) FROM retried
$$;
COMMENT ON FUNCTION retry_jobs IS
    'Makes the failed and retrying jobs of a table, or of all, due now. Returns how many.';

CREATE FUNCTION request_table_jobs(wanted text, id bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = tarn AS $$
DECLARE
    partitions bytea[] := '{""}';
BEGIN
    IF wanted NOT IN ('compaction', 'cleanup') THEN
        RAISE 'a table can be given a job of compaction or cleanup, not "%"', left(wanted, 100)
            USING ERRCODE = 'TA001';
    ELSIF wanted = 'compaction' THEN
        partitions := ARRAY(
            SELECT partition FROM partition_info
            WHERE table_id = id AND has_files_to_merge(id, partition));
    END IF;
    PERFORM lock_live_head(id);
    IF wanted = 'compaction' THEN
        -- So that they count as quiet, and are tidied however few their deltas.
        PERFORM count_deltas(id);
        DELETE FROM backlog WHERE table_id = id;
    END IF;
    PERFORM request_job(wanted, id, partitions);
    UPDATE job SET due_at = now()
    WHERE table_id = id AND kind = wanted::job_kind AND lease_id IS NULL AND due_at > now();
    RETURN cardinality(partitions);
END $$;
COMMENT ON FUNCTION request_table_jobs IS
    'Queues one kind of maintenance for a table now. Returns the number of jobs.';

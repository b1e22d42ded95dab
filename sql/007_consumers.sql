-- Named readers of a table's changes. Their rows are locked after table heads and writers.

CREATE TABLE consumer (
    table_id bigint NOT NULL REFERENCES table_info ON DELETE CASCADE,
    name text COLLATE "C" NOT NULL,
    instance uuid NOT NULL,
    version bigint,
    max_idle_ms bigint NOT NULL,
    updated_at timestamptz NOT NULL,
    author text COLLATE "C" NOT NULL,
    PRIMARY KEY (table_id, name)
) WITH (fillfactor = 50);
COMMENT ON TABLE consumer IS
    'Cursors in tables'' changes. Each has an onward row of version_hold until it expires, and '
    'stays here afterwards so that its reader is told.';
COMMENT ON COLUMN consumer.instance IS 'Only the reader that opened it with this id can move it.';
COMMENT ON COLUMN consumer.author IS 'Only this user and the table''s admins can use it.';
COMMENT ON COLUMN consumer.version IS 'The last acknowledged; NULL until a snapshot has been.';

CREATE TABLE version_input (
    table_id bigint NOT NULL,
    version bigint NOT NULL,
    input_table_id bigint NOT NULL,
    consumer text COLLATE "C" NOT NULL,
    since_version bigint,
    until_version bigint NOT NULL,
    PRIMARY KEY (table_id, version, input_table_id, consumer),
    FOREIGN KEY (table_id, version) REFERENCES table_version ON DELETE CASCADE
);
COMMENT ON TABLE version_input IS 'What each version was made from.';
COMMENT ON COLUMN version_input.consumer IS 'Empty for a clone''s source, or a declared input.';
COMMENT ON COLUMN version_input.since_version IS 'NULL for a snapshot.';

CREATE VIEW consumer_state WITH (security_invoker) AS
SELECT c.*, h.version AS latest_version,
    NOT EXISTS (
        SELECT FROM version_hold p
        WHERE p.table_id = c.table_id AND p.kind = 'consumer' AND p.name = c.name
            AND p.until >= now()) AS expired
FROM consumer c JOIN table_head h USING (table_id);
COMMENT ON VIEW consumer_state IS 'Consumers, and whether they still hold their versions.';

CREATE VIEW consumers WITH (security_invoker) AS
SELECT n.table_name, c.name, c.version, c.latest_version - c.version AS behind, c.updated_at,
    c.updated_at + c.max_idle_ms * interval '1 millisecond' AS expires_at, c.expired
FROM table_name_id n JOIN consumer_state c USING (table_id);
COMMENT ON VIEW consumers IS 'The consumers of each table, and how many versions they are behind.';

CREATE VIEW inputs WITH (security_invoker) AS
SELECT n.table_name, i.version, s.table_name AS input_table_name, i.input_table_id, i.consumer,
    i.since_version, i.until_version
FROM table_name_id n
JOIN version_input i USING (table_id)
LEFT JOIN table_name_id s ON s.table_id = i.input_table_id;
COMMENT ON VIEW inputs IS 'The versions of other tables that each version was made from.';

CREATE FUNCTION consumer_expiry_notice(consumer_name text) RETURNS text LANGUAGE sql STABLE
RETURN format('the consumer "%s" was idle for so long that it has expired; give it a new start '
              'with `tarn consumer reset`, or drop it', consumer_name);

-- Keeps a consumer's versions from `held` on, for as long as it may be idle (D9).
CREATE FUNCTION hold_for_consumer(holder consumer, held bigint) RETURNS void LANGUAGE sql AS $$
    INSERT INTO version_hold
    VALUES (holder.table_id, 'consumer', holder.name, greatest(held, 0), true,
            holder.updated_at + holder.max_idle_ms * interval '1 millisecond')
    ON CONFLICT (table_id, kind, name) DO UPDATE
    SET version = excluded.version, until = excluded.until
$$;

-- Locks a consumer, and its hold so that expiry cannot delete that meanwhile.
CREATE FUNCTION lock_consumer(id bigint, consumer_name text) RETURNS consumer_state
LANGUAGE plpgsql SET lock_timeout = '250ms' AS $$
BEGIN
    PERFORM FROM consumer WHERE table_id = id AND name = consumer_name FOR NO KEY UPDATE;
    PERFORM FROM version_hold
    WHERE table_id = id AND kind = 'consumer' AND name = consumer_name FOR NO KEY UPDATE;
    RETURN (SELECT c FROM consumer_state c WHERE table_id = id AND name = consumer_name);
END $$;

CREATE FUNCTION open_consumer(
    id bigint, consumer_name text, opener uuid, since bigint, reset boolean, idle_ms bigint,
    actor text
) RETURNS SETOF consumer_state LANGUAGE plpgsql SET lock_timeout = '1s' AS $$
DECLARE
    -- With the head shared, the oldest version cannot rise before the hold is there (D1).
    head table_head := hold_head(id, true);
    opened consumer;
    was consumer_state;
    held bigint;
BEGIN
    INSERT INTO consumer VALUES (id, consumer_name, opener, since, 7 * 86400000, now(), actor)
    ON CONFLICT DO NOTHING;
    reset := reset OR FOUND;
    was := lock_consumer(id, consumer_name);
    PERFORM require_consumer(actor, id, consumer_name);

    IF NOT reset AND was.expired THEN
        RAISE '%', consumer_expiry_notice(consumer_name) USING ERRCODE = 'TA002';
    ELSIF NOT reset THEN
        since := was.version;
    ELSIF since NOT BETWEEN -1 AND head.version THEN
        RAISE 'there is no version %: the latest is %', since, head.version USING ERRCODE = 'TA002';
    ELSIF greatest(coalesce(since, head.version), 0) < head.oldest_version THEN
        RAISE 'the changes after version % have expired: the oldest version is %', since,
            head.oldest_version USING ERRCODE = 'TA002';
    END IF;

    UPDATE consumer
    SET instance = opener, version = since, max_idle_ms = coalesce(idle_ms, max_idle_ms),
        updated_at = now()
    WHERE table_id = id AND name = consumer_name RETURNING * INTO opened;
    PERFORM hold_for_consumer(opened, coalesce(since, head.version));
    RETURN QUERY SELECT * FROM consumer_state WHERE table_id = id AND name = consumer_name;
END $$;

-- Locks a consumer and, if it cannot make a move, gives a status of tarn_status.h and the reason.
CREATE FUNCTION check_cursor(
    id bigint, consumer_name text, mover uuid, since bigint, until bigint,
    OUT status integer, OUT reason text
) LANGUAGE plpgsql AS $$
DECLARE
    was consumer_state := lock_consumer(id, consumer_name);
BEGIN
    IF was.name IS NULL THEN
        status := 2;
        reason := format('there is no consumer "%s"; it may have been dropped', consumer_name);
    ELSIF was.instance <> mover THEN
        status := 4;
        reason := format('the consumer "%s" was opened again elsewhere, or reset, which fenced '
                         'this instance', consumer_name);
    ELSIF was.expired THEN
        status := 2;
        reason := consumer_expiry_notice(consumer_name);
    ELSIF was.version IS DISTINCT FROM since THEN
        status := 4;
        reason := format('the consumer "%s" is at version %s, not where these changes begin; '
                         'open it again', consumer_name, was.version);
    ELSIF until NOT BETWEEN coalesce(since, 0) AND was.latest_version THEN
        status := 1;
        reason := format('the consumer "%s" cannot move back, nor past version %s', consumer_name,
                         was.latest_version);
    END IF;
END $$;

-- After check_cursor(). The arrays are the versions that the same commit has published.
CREATE FUNCTION move_cursor(
    id bigint, consumer_name text, since bigint, until bigint, table_ids bigint[], versions bigint[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moved consumer;
BEGIN
    UPDATE consumer SET version = until, updated_at = now()
    WHERE table_id = id AND name = consumer_name RETURNING * INTO moved;
    PERFORM hold_for_consumer(moved, until);
    INSERT INTO version_input
    SELECT unnest(table_ids), unnest(versions), id, consumer_name, since, until;
END $$;

CREATE FUNCTION advance_consumer(
    id bigint, consumer_name text, mover uuid, since bigint, until bigint
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    refusal record;
BEGIN
    IF (lock_consumer(id, consumer_name)).version = until THEN
        since := until;
    END IF;
    refusal := check_cursor(id, consumer_name, mover, since, until);
    IF refusal.status IS NOT NULL THEN
        RAISE '%', refusal.reason USING ERRCODE = 'TA00' || refusal.status;
    END IF;
    PERFORM move_cursor(id, consumer_name, since, until, '{}', '{}');
END $$;

CREATE FUNCTION drop_consumer(id bigint, consumer_name text, actor text) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '1s' AS $$
BEGIN
    PERFORM hold_head(id, true);
    PERFORM lock_consumer(id, consumer_name);
    PERFORM require_consumer(actor, id, consumer_name);
    DELETE FROM consumer WHERE table_id = id AND name = consumer_name;
    DELETE FROM version_hold WHERE table_id = id AND kind = 'consumer' AND name = consumer_name;
END $$;

-- The catalog's tables. docs/catalog.md is the tour.
--
-- The tables that every commit writes have no foreign keys or CHECK constraints: PostgreSQL sets
-- those up again for each statement, and the daemon checks the same things before it writes.

CREATE TABLE catalog_info (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    catalog_id uuid NOT NULL DEFAULT gen_random_uuid(),
    warehouse text,
    horizon uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000'
);
COMMENT ON TABLE catalog_info IS 'One row, about the catalog as a whole.';
COMMENT ON COLUMN catalog_info.warehouse IS 'Where new tables go.';
COMMENT ON COLUMN catalog_info.horizon IS
    'Commit ids below this can bring no new files, and their outcomes may have been forgotten.';
INSERT INTO catalog_info DEFAULT VALUES;

CREATE TABLE namespace (
    namespace_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    dropped_at timestamptz,
    create_request uuid UNIQUE,
    drop_request uuid UNIQUE
);
CREATE UNIQUE INDEX namespace_name ON namespace (name) WHERE dropped_at IS NULL;
COMMENT ON TABLE namespace IS 'Groups of tables, dropped ones included.';
COMMENT ON COLUMN namespace.create_request IS 'Tells a repeated request from a new one.';
INSERT INTO namespace (name) VALUES ('default');

CREATE TABLE location (
    location_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    url text COLLATE "C" NOT NULL UNIQUE,
    adopted boolean NOT NULL DEFAULT false
);
COMMENT ON TABLE location IS 'Directories and S3 prefixes that own files. They never nest.';
COMMENT ON COLUMN location.adopted IS 'Tarn did not write its files, and never deletes them.';

CREATE TABLE table_info (
    table_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    namespace_id bigint NOT NULL REFERENCES namespace,
    name text COLLATE "C" NOT NULL,
    location_id bigint NOT NULL REFERENCES location,
    format integer NOT NULL,
    properties jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    dropped_at timestamptz,
    create_request uuid UNIQUE,
    adopted_location_id bigint REFERENCES location,
    adoption bytea
);
CREATE UNIQUE INDEX table_info_name ON table_info (namespace_id, name) WHERE dropped_at IS NULL;
CREATE INDEX table_info_dropped ON table_info (table_id) WHERE dropped_at IS NOT NULL;
COMMENT ON TABLE table_info IS 'Tables. A dropped one gives up its name, and keeps all else.';
COMMENT ON COLUMN table_info.location_id IS 'Where its new files go.';
COMMENT ON COLUMN table_info.adopted_location_id IS 'The folder that its adopted files are in.';
COMMENT ON COLUMN table_info.adoption IS 'A tarn.v1.Adoption: how to read those files.';

CREATE TABLE table_head (
    table_id bigint PRIMARY KEY REFERENCES table_info,
    version bigint NOT NULL DEFAULT 0,
    oldest_version bigint NOT NULL DEFAULT 0,
    revision bigint NOT NULL DEFAULT extract(epoch FROM clock_timestamp()) * 1000000,
    committed_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 20);
COMMENT ON TABLE table_head IS 'The row that a commit locks, and the latest version.';
COMMENT ON COLUMN table_head.oldest_version IS
    'Every version from this one on is retained, and so is each tagged one. Above `version`, it '
    'means that a dropped table is being purged.';
COMMENT ON COLUMN table_head.revision IS
    'Goes up with any change to the name, schema, properties or existence of the table, '
    'so that a daemon notices when what it remembers is out of date. It starts from the clock, '
    'because a restored database can give a table''s id out again.';

CREATE TABLE table_schema (
    table_id bigint NOT NULL REFERENCES table_info,
    since_version bigint NOT NULL,
    last_field_id integer NOT NULL,
    definition bytea NOT NULL,
    key text[] NOT NULL,
    partition_by text[] NOT NULL,
    bucket_count integer NOT NULL,
    sequence_column text,
    column_ids integer[] NOT NULL,
    column_names text[] NOT NULL,
    column_types text[] NOT NULL,
    column_required boolean[] NOT NULL,
    column_merges text[] NOT NULL,
    constraint_names text[] NOT NULL,
    constraint_conditions text[] NOT NULL,
    constraint_pending boolean[] NOT NULL,
    PRIMARY KEY (table_id, since_version)
);
COMMENT ON TABLE table_schema IS 'What a table is, from one version until its next row here.';
COMMENT ON COLUMN table_schema.last_field_id IS 'Field ids up to this one have been given out.';
COMMENT ON COLUMN table_schema.definition IS
    'A tarn.v1.Definition, which is what programs read. The columns after it spell it for people.';

CREATE TABLE drafted_field (
    table_id bigint NOT NULL REFERENCES table_info ON DELETE CASCADE,
    field_id integer NOT NULL,
    parent_id integer NOT NULL,
    name text COLLATE "C" NOT NULL,
    PRIMARY KEY (table_id, field_id)
);
COMMENT ON TABLE drafted_field IS
    'Ids that writers were given for fields which no commit has added yet.';
COMMENT ON COLUMN drafted_field.parent_id IS '0 for a column.';

CREATE TYPE commit_kind AS ENUM ('create', 'append', 'merge', 'compaction', 'update', 'alter');

CREATE TABLE table_version (
    table_id bigint NOT NULL,
    version bigint NOT NULL,
    committed_at timestamptz NOT NULL,
    files_added bigint NOT NULL,
    files_removed bigint NOT NULL,
    rows_added bigint NOT NULL,
    rows_removed bigint NOT NULL,
    kind commit_kind NOT NULL,
    commit_id uuid,
    operation text NOT NULL,
    author text NOT NULL,
    message text NOT NULL,
    PRIMARY KEY (table_id, version)
);
COMMENT ON TABLE table_version IS 'History: one row for each version of each table, with no gaps.';

CREATE TABLE tag (
    table_id bigint NOT NULL REFERENCES table_info ON DELETE CASCADE,
    name text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    author text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (table_id, name)
);
CREATE INDEX tag_version ON tag (table_id, version);
COMMENT ON TABLE tag IS
    'Named versions. Each keeps its memberships, and its rows of table_version and table_schema.';

CREATE TABLE update_scope (
    table_id bigint NOT NULL,
    version bigint NOT NULL,
    read_version bigint NOT NULL,
    lowers bytea[] NOT NULL,
    uppers bytea[] NOT NULL,
    PRIMARY KEY (table_id, version)
);
COMMENT ON TABLE update_scope IS
    'What each update read: ranges of partitions, from lowers[i] up to but not including '
    'uppers[i]. An empty upper has no end.';

CREATE TABLE partition_info (
    table_id bigint NOT NULL,
    partition bytea NOT NULL,
    spec_version bigint NOT NULL,
    bucket_count integer NOT NULL,
    description text NOT NULL,
    PRIMARY KEY (table_id, partition)
);
COMMENT ON TABLE partition_info IS
    'Every partition that has had a file. Whoever deletes a row must raise the table''s revision.';
COMMENT ON COLUMN partition_info.partition IS 'Its values as order bytes, which sort as they do.';
COMMENT ON COLUMN partition_info.description IS 'For people, in the column names of that time.';
COMMENT ON COLUMN partition_info.spec_version IS 'The table_schema row whose partitioning made it.';

-- A range of versions is filed under its fork: the one among them with the most trailing zero bits.
-- Whatever range holds a given version has one of 41 forks, however long the history is.
CREATE FUNCTION fork_of(added bigint, removed bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN (removed - 1)
    & (-1::bigint << (64 - position(B'1' IN ((added - 1) # (removed - 1))::bit(64))));

-- A file has no row of its own: that would double what a commit writes, and add a join to every
-- plan. Its first membership stands for it, and later ones point there.
CREATE TABLE membership (
    table_id bigint NOT NULL,
    membership_id bigint NOT NULL,
    position bigint NOT NULL,
    added_version bigint NOT NULL,
    removed_version bigint,
    origin_table_id bigint,
    origin_membership_id bigint,
    location_id bigint NOT NULL,
    row_count bigint NOT NULL,
    size_bytes bigint NOT NULL,
    bucket integer NOT NULL,
    bucket_count integer NOT NULL,
    partition bytea NOT NULL,
    key text COLLATE "C" NOT NULL,
    key_lower bytea NOT NULL,
    key_upper bytea NOT NULL,
    bounds bytea NOT NULL,
    fingerprint bytea,
    PRIMARY KEY (table_id, membership_id)
);
CREATE INDEX membership_live ON membership (table_id, partition, bucket, position, membership_id)
    WHERE removed_version IS NULL;
CREATE INDEX membership_removed ON membership (table_id, removed_version, partition)
    WHERE removed_version IS NOT NULL;
-- Only a query that spells out the needless condition or sum can use one of the next three. That
-- keeps the planner from walking a table's whole past to find what happened a moment ago.
CREATE INDEX membership_past ON membership (table_id, fork_of(added_version, removed_version),
    partition, bucket, position, membership_id) WHERE removed_version > 0;
CREATE INDEX membership_past_partition ON membership (table_id, partition)
    WHERE added_version <= removed_version;
CREATE INDEX membership_key ON membership ((table_id + 0), key);
COMMENT ON TABLE membership IS
    'A file in a table, from added_version up to but not including removed_version.';
COMMENT ON COLUMN membership.membership_id IS
    'added_version * 10,000,000, plus its number within that commit. A clone numbers from 1.';
COMMENT ON COLUMN membership.position IS
    'A bucket merges in the order of (position, membership_id). For an append or a merge it is the '
    'id; for an update, its read version * 10,000,000 + 5,000,000 + its number; for a compaction, '
    'that of its last input.';
COMMENT ON COLUMN membership.origin_membership_id IS
    'If this brings back a file, the file''s first membership.';
COMMENT ON COLUMN membership.key IS 'The file''s path within its location.';
COMMENT ON COLUMN membership.bounds IS 'Bounds on its columns by field id, packed.';
COMMENT ON COLUMN membership.fingerprint IS 'NULL unless the file was adopted.';

CREATE TABLE prepared_part (
    commit_id uuid NOT NULL,
    part_id text COLLATE "C" NOT NULL,
    prepared_at timestamptz NOT NULL DEFAULT now(),
    table_id bigint,
    file_count integer NOT NULL,
    author text NOT NULL,
    content bytea NOT NULL,
    other_table_ids bigint[],
    PRIMARY KEY (commit_id, part_id)
);
COMMENT ON TABLE prepared_part IS 'What Prepare recorded. It is kept as long as the outcome is.';
COMMENT ON COLUMN prepared_part.part_id IS 'Empty for the manifest of the whole commit.';
COMMENT ON COLUMN prepared_part.table_id IS 'The first table that it names.';
COMMENT ON COLUMN prepared_part.content IS 'A tarn.v1.Manifest.';

CREATE TABLE commit_outcome (
    commit_id uuid PRIMARY KEY,
    committed boolean NOT NULL,
    reply bytea,
    error_status integer,
    error_message text,
    author text
);
COMMENT ON TABLE commit_outcome IS
    'How each commit ended. Rows never change, so the key makes Commit and Abort exclude each other.';
COMMENT ON COLUMN commit_outcome.author IS 'Who committed or aborted it; NULL if cleanup did.';
COMMENT ON COLUMN commit_outcome.reply IS 'If committed, the tarn.v1.CommitResponse.';
COMMENT ON COLUMN commit_outcome.error_message IS 'If the daemon refused it, why.';

CREATE TABLE writer (
    name text COLLATE "C" PRIMARY KEY,
    epoch bigint NOT NULL DEFAULT 0,
    sequence bigint NOT NULL DEFAULT -1,
    offsets bytea NOT NULL DEFAULT ''
) WITH (fillfactor = 50);
COMMENT ON TABLE writer IS 'Named writers and their checkpoints.';
COMMENT ON COLUMN writer.epoch IS 'Only the instance that was given this epoch can commit.';

CREATE TABLE writer_opening (
    request_id uuid PRIMARY KEY,
    name text COLLATE "C" NOT NULL REFERENCES writer,
    epoch bigint NOT NULL,
    opened_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE writer_opening IS
    'Each OpenWriter, so that a late repeat of an old one cannot fence a newer instance.';

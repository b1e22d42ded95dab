-- The catalog as people read it. The views run with the reader's own rights.

CREATE VIEW table_name_id WITH (security_invoker) AS
SELECT n.name || '.' || t.name AS table_name, t.table_id
FROM table_info t JOIN namespace n USING (namespace_id)
WHERE t.dropped_at IS NULL;
COMMENT ON VIEW table_name_id IS 'The name of each table that has not been dropped.';

CREATE VIEW table_path_id WITH (security_invoker) AS
SELECT l.url AS table_path, t.table_id
FROM table_info t JOIN location l USING (location_id);
COMMENT ON VIEW table_path_id IS 'Where each table keeps its files, dropped ones included.';

CREATE VIEW latest_schema WITH (security_invoker) AS
SELECT DISTINCT ON (table_id) * FROM table_schema ORDER BY table_id, since_version DESC;
COMMENT ON VIEW latest_schema IS 'The newest table_schema row of each table.';

CREATE VIEW tables WITH (security_invoker) AS
SELECT n.table_name, table_id, h.version, h.committed_at AS updated_at, s.key, s.partition_by,
    s.bucket_count AS buckets, s.sequence_column, t.properties, p.table_path AS location
FROM table_name_id n
JOIN table_info t USING (table_id)
JOIN table_head h USING (table_id)
JOIN table_path_id p USING (table_id)
JOIN latest_schema s USING (table_id);
COMMENT ON VIEW tables IS 'Each table as it is now.';

CREATE VIEW columns WITH (security_invoker) AS
SELECT n.table_name, c.ordinal, c.name, c.type, NOT c.required AS nullable, c.field_id,
    CASE WHEN cardinality(s.key) > 0 AND c.name <> ALL (s.key) THEN c.merge END AS merge
FROM table_name_id n
JOIN latest_schema s USING (table_id),
unnest(s.column_ids, s.column_names, s.column_types, s.column_required, s.column_merges)
    WITH ORDINALITY c (field_id, name, type, required, merge, ordinal);
COMMENT ON VIEW columns IS 'The columns of each table as it is now.';

CREATE VIEW constraints WITH (security_invoker) AS
SELECT n.table_name, c.*
FROM table_name_id n
JOIN latest_schema s USING (table_id),
unnest(s.constraint_names, s.constraint_conditions, s.constraint_pending) c (name, condition, pending);
COMMENT ON VIEW constraints IS
    'The constraints of each table. Older rows have not been checked against a pending one.';

CREATE VIEW tags WITH (security_invoker) AS
SELECT n.table_name, g.name, g.version, g.created_at, g.author
FROM table_name_id n JOIN tag g USING (table_id);
COMMENT ON VIEW tags IS 'The named versions of each table.';

CREATE VIEW dropped_tables WITH (security_invoker) AS
SELECT n.name || '.' || t.name AS table_name, table_id, h.version, t.dropped_at
FROM table_info t JOIN namespace n USING (namespace_id) JOIN table_head h USING (table_id)
WHERE t.dropped_at IS NOT NULL AND h.oldest_version <= h.version;
COMMENT ON VIEW dropped_tables IS 'The dropped tables that can still be brought back.';

CREATE VIEW history WITH (security_invoker) AS
SELECT n.table_name, version, v.committed_at, v.operation, v.kind, u.read_version, v.files_added,
    v.files_removed, v.rows_added, v.rows_removed, v.author, v.message, v.commit_id
FROM table_name_id n
JOIN table_version v USING (table_id)
LEFT JOIN update_scope u USING (table_id, version);
COMMENT ON VIEW history IS 'One row for each version of each table.';

CREATE VIEW file_history WITH (security_invoker) AS
SELECT n.table_name, p.description AS partition, m.bucket, m.position, m.membership_id,
    m.added_version, m.removed_version, m.row_count, m.size_bytes, l.url || '/' || m.key AS path
FROM table_name_id n
JOIN membership m USING (table_id)
JOIN partition_info p USING (table_id, partition)
JOIN location l USING (location_id);
COMMENT ON VIEW file_history IS 'The files of every retained version.';

CREATE VIEW files WITH (security_invoker) AS
SELECT table_name, partition, bucket, position, membership_id, added_version, row_count,
    size_bytes, path
FROM file_history WHERE removed_version IS NULL;
COMMENT ON VIEW files IS 'The files of each table''s latest version.';

CREATE VIEW partitions WITH (security_invoker) AS
SELECT table_name, partition, count(*) AS files, sum(row_count) AS stored_rows,
    sum(size_bytes) AS size_bytes, max(added_version) AS last_version
FROM files GROUP BY table_name, partition;
COMMENT ON VIEW partitions IS 'Totals for each partition that has files now.';

CREATE VIEW data_commit_info WITH (security_invoker) AS
SELECT n.table_name, v.version, v.commit_id, v.kind AS commit_op, v.committed_at,
    p.description AS partition, array_agg(m.key ORDER BY m.membership_id) AS files_added
FROM table_name_id n
JOIN membership m USING (table_id)
JOIN partition_info p USING (table_id, partition)
JOIN table_version v ON v.table_id = m.table_id AND v.version = m.added_version
GROUP BY n.table_name, v.table_id, v.version, p.table_id, p.partition;
COMMENT ON VIEW data_commit_info IS 'The files that each commit added to each partition.';

CREATE VIEW prepared_commits WITH (security_invoker) AS
SELECT commit_id, min(p.prepared_at) AS prepared_at, min(p.author) AS author,
    array_agg(DISTINCT n.table_name) AS tables, count(*) FILTER (WHERE p.part_id <> '') AS parts,
    sum(p.file_count) AS files, bool_or(p.part_id = '') AS has_manifest
FROM prepared_part p LEFT JOIN table_name_id n USING (table_id)
WHERE NOT EXISTS (SELECT FROM commit_outcome o WHERE o.commit_id = p.commit_id)
GROUP BY commit_id;
COMMENT ON VIEW prepared_commits IS 'Commits that are waiting for Commit or Abort.';

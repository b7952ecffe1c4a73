-- SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
-- The log's schema for DuckDB 1.2 or later. Name the files first, and read views.sql next:
--   SET VARIABLE logs = 'logs/*/*.json.gz';
-- Files are unpacked if their names end in .gz. For rotated ones, such as memlens.json.gz.1, add:
--   SET VARIABLE compression = 'gzip';

CREATE TYPE IF NOT EXISTS counts AS MAP(VARCHAR, BIGINT);

-- A row, a rest or a workload. Each lacks some of these fields.
CREATE TYPE IF NOT EXISTS tally AS STRUCT(
    keys MAP(VARCHAR, VARCHAR), samples BIGINT, period BIGINT, cost BIGINT,
    op counts, cache counts, memory counts, snoop counts, dtlb counts, level counts, pattern counts,
    probes BIGINT, footprint BIGINT, stride BIGINT, sharing VARCHAR, usage MAP(VARCHAR, DOUBLE));

CREATE OR REPLACE TEMPORARY VIEW log_lines AS
SELECT * FROM read_json(
    getvariable('logs'),
    format = 'newline_delimited',
    compression = coalesce(getvariable('compression'), 'auto_detect'),
    maximum_object_size = 67108864,
    columns = {
        version: 'INTEGER', time: 'TIMESTAMP', nanoseconds: 'BIGINT', seconds: 'DOUBLE',
        host: 'VARCHAR', tags: 'MAP(VARCHAR, VARCHAR)',
        source: 'VARCHAR', event: 'VARCHAR', pmu: 'VARCHAR', measured: 'VARCHAR[]',
        samples: 'BIGINT', period: 'BIGINT', cost: 'BIGINT', weighted: 'BOOLEAN',
        lost: 'BIGINT', lost_by: 'counts', counters: 'counts', cpus: 'INTEGER',
        rows: 'tally[]', rest: 'tally', workloads: 'tally[]'});

-- Spark's name for it, so that the views serve both.
CREATE OR REPLACE TEMPORARY MACRO explode(list) AS unnest(list);

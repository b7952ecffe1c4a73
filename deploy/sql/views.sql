-- SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
-- Views for both engines, over the log_lines of duckdb.sql or spark.sql. Times are in UTC.
-- Different events are never added together: always group by source, event and pmu.

-- One line for each host, event and interval. A dump that was shipped twice counts once.
-- This avoids row_number(), on which DuckDB 1.5 fails when the view is joined.
CREATE OR REPLACE TEMPORARY VIEW dumps AS
SELECT * FROM (
    SELECT *, lag(version) OVER (
        PARTITION BY host, time, nanoseconds, seconds, source, event, pmu, samples, cost
        ORDER BY lost) AS earlier_copy
    FROM log_lines WHERE version = 1) AS numbered
WHERE earlier_copy IS NULL;

-- The rows of each dump, and always one more, with NULL keys, for what --top cut.
-- A log that was written with -H gives its first level. The columns ram and unknown are the cost
-- that RAM served and the cost whose level is not known, or NULL where levels were not measured.
CREATE OR REPLACE TEMPORARY VIEW dump_rows AS
SELECT time, seconds, host, tags, source, event, pmu, item.*,
    CASE WHEN item.level IS NOT NULL THEN coalesce(item.level['ram'], 0) END AS ram,
    CASE WHEN item.level IS NOT NULL THEN coalesce(item.level['other'], 0) END AS unknown
FROM (
    SELECT time, seconds, host, tags, source, event, pmu, explode(array_append(dumps.rows, rest)) AS item
    FROM dumps
) AS items;

-- Exact totals for each cgroup, whatever --top cut. Every event repeats the same usage.
CREATE OR REPLACE TEMPORARY VIEW dump_workloads AS
SELECT time, seconds, host, tags, source, event, pmu, item.*,
    item.keys['cgroup'] AS cgroup, item.keys['container'] AS container, item.keys['pod'] AS pod,
    CASE WHEN item.level IS NOT NULL THEN coalesce(item.level['ram'], 0) END AS ram,
    CASE WHEN item.level IS NOT NULL THEN coalesce(item.level['other'], 0) END AS unknown
FROM (
    SELECT time, seconds, host, tags, source, event, pmu, explode(workloads) AS item FROM dumps
) AS items;

-- SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
-- The log's schema for Spark 3.4 or later. Name the files first, and read views.sql next:
--   SET logs = s3a://bucket/memlens;
-- Spark unpacks only files whose names end in .gz, so rename rotated ones as you collect them.

SET TIME ZONE 'UTC';

-- Costs are decimals, since 10,000 busy cores overflow a sum of BIGINT in eleven days.
SET counts = MAP<STRING, DECIMAL(20)>;

-- A row, a rest or a workload. Each lacks some of these fields.
SET tally = STRUCT<keys: MAP<STRING, STRING>, samples: BIGINT, period: DECIMAL(20), cost: DECIMAL(20), op: ${counts}, cache: ${counts}, memory: ${counts}, snoop: ${counts}, dtlb: ${counts}, level: ${counts}, pattern: ${counts}, probes: BIGINT, footprint: BIGINT, stride: BIGINT, sharing: STRING, usage: MAP<STRING, DOUBLE>>;

CREATE OR REPLACE TEMPORARY VIEW log_lines (
    version INT, time TIMESTAMP, nanoseconds BIGINT, seconds DOUBLE,
    host STRING, tags MAP<STRING, STRING>,
    source STRING, event STRING, pmu STRING, measured ARRAY<STRING>,
    samples BIGINT, period DECIMAL(20), cost DECIMAL(20), weighted BOOLEAN,
    lost BIGINT, lost_by ${counts}, counters ${counts}, cpus INT,
    rows ARRAY<${tally}>, rest ${tally}, workloads ARRAY<${tally}>)
USING json OPTIONS (path '${logs}', recursiveFileLookup true, mode 'FAILFAST');

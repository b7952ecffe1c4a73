-- SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
-- Where does one service spend its time? Put its cgroup, or a pattern for LIKE, in the first line.
-- The log needs the keys cgroup and sym. The row [rest] is what --top cut from this service.
WITH asked AS (SELECT '/system.slice/shop.service' AS service),
parts AS (
    SELECT source, event, pmu, keys['sym'] AS sym, samples, cost, ram, unknown
    FROM dump_rows CROSS JOIN asked WHERE keys['cgroup'] LIKE service)
SELECT source, event, pmu, sym,
    sum(samples) AS samples, sum(cost) AS cost, sum(ram) AS ram, sum(unknown) AS unknown
FROM (
    SELECT * FROM parts
    UNION ALL
    SELECT source, event, pmu, '[rest]', -samples, -cost, -ram, -unknown FROM parts
    UNION ALL
    SELECT source, event, pmu, '[rest]', samples, cost, ram, unknown
    FROM dump_workloads CROSS JOIN asked WHERE cgroup LIKE service
) AS signed_parts
GROUP BY ALL
HAVING sum(signed_parts.samples) > 0
ORDER BY source, event, pmu, cost DESC;

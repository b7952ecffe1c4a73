-- SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
-- When did it change? Each cgroup's cost and memory on all hosts, by the minute in which dumps end.
SELECT source, event, pmu, cgroup, date_trunc('minute', time) AS minute,
    sum(samples) AS samples, sum(cost) AS cost, sum(ram) AS ram, sum(unknown) AS unknown,
    round(avg(usage['anon_bytes'])) AS mean_anon_bytes
FROM dump_workloads
GROUP BY ALL
ORDER BY source, event, pmu, cgroup, minute;

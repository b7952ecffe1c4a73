-- SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
-- What changed? Each function in two windows, which the first lines give in UTC.
-- A dump counts whole in the window in which it ends. The change is in cost a second on a mean host.
WITH windows (side, since, until) AS (VALUES
    ('before', TIMESTAMP '2026-01-01 13:00:00', TIMESTAMP '2026-01-01 14:00:00'),
    ('after', TIMESTAMP '2026-01-01 14:00:00', TIMESTAMP '2026-01-01 15:00:00')),
parts AS (
    SELECT side, source, event, pmu, keys['cgroup'] AS cgroup,
        CASE WHEN keys IS NULL THEN '[rest]' ELSE keys['sym'] END AS sym,
        coalesce(cost, 0) AS cost, ram, CASE WHEN keys IS NULL THEN seconds END AS dump_seconds
    FROM dump_rows JOIN windows ON time > since AND time <= until),
costs AS (
    SELECT side, source, event, pmu, cgroup, sym, sum(cost) AS cost, sum(ram) AS ram,
        sum(sum(dump_seconds)) OVER (PARTITION BY side, source, event, pmu) AS logged_seconds
    FROM parts
    GROUP BY side, source, event, pmu, cgroup, sym)
SELECT * FROM (
    SELECT source, event, pmu, cgroup, sym,
        sum(CASE side WHEN 'before' THEN cost ELSE 0 END) AS cost_before,
        sum(CASE side WHEN 'after' THEN cost ELSE 0 END) AS cost_after,
        sum(CASE side WHEN 'before' THEN ram END) AS ram_before,
        sum(CASE side WHEN 'after' THEN ram END) AS ram_after,
        round(sum(CASE side WHEN 'after' THEN cost ELSE -cost END / nullif(logged_seconds, 0))) AS change
    FROM costs WHERE cost > 0
    GROUP BY ALL) AS changes
ORDER BY source, event, pmu, abs(change) DESC;

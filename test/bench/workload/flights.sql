-- Queries over `flights`, clustered by (origin, departure).

-- prune: one_airport
SELECT count(*), avg(delay), max(distance) FROM flights WHERE origin = 'MSY';

-- prune: airport_week
SELECT destination, count(*), max(delay) FROM flights
WHERE origin = 'ORD' AND departure >= '2001-03-05' AND departure < '2001-03-12' GROUP BY 1 ORDER BY 1;

-- prune: last_departures
SELECT departure, destination, delay FROM flights WHERE origin = 'SEA'
ORDER BY departure DESC, destination, delay LIMIT 20;

-- scan: late_and_far
SELECT count(*), sum(delay) FROM flights WHERE delay > 60 AND distance > 1000;

-- scan: worst_delays
SELECT * FROM flights ORDER BY delay DESC, departure, origin, destination LIMIT 10;

-- group: by_hour
SELECT extract(hour FROM departure), count(*), avg(delay) FROM flights GROUP BY 1 ORDER BY 1;

-- group: by_destination
SELECT destination, count(*), count(*) FILTER (WHERE delay > 15), count(DISTINCT origin)
FROM flights GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20;

-- group: busiest_routes
SELECT origin, destination, count(*), sum(distance) FROM flights
GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;

-- shuffle: worst_route_days
SELECT origin, destination, date_trunc('day', departure), sum(delay) FROM flights
GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3 LIMIT 10;

-- shuffle: busiest_minutes
SELECT departure, count(*) FROM flights GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- The caller is in the groups eu and hr.
id FROM emp WHERE region_filter(country)
id FROM emp WHERE NOT region_filter(upper(name))
id FROM emp WHERE by_lookup(country)
id FROM emp WHERE by_list(country)
id FROM emp WHERE shadowed(name)
id FROM emp WHERE any_above(id)
hide_ssn(ssn), hide_ssn(id), hide_ssn(NULL) FROM emp
banded(salary, 1000), banded(id, '4') FROM emp
banded(salary, 0) FROM emp
hide_ssn(max(ssn)), region_filter(country) FROM emp GROUP BY country
id FROM emp WHERE IF(is_member('eu') OR is_member('admins'), TRUE, country != 'Europe')
id FROM emp WHERE is_member('admins') OR (is_member('eu') AND country = 'Europe') OR (is_member('us') AND country = 'US')
id FROM emp WHERE NOT is_member('us') AND NOT (is_member('hr') AND NULL)
id FROM emp WHERE CASE WHEN is_member('admins') THEN TRUE WHEN is_member('eu') THEN dept IN (10, NULL) ELSE FALSE END
id FROM emp WHERE CASE is_member('us') WHEN TRUE THEN TRUE WHEN NULL THEN TRUE END
id FROM emp WHERE IF(is_member('eu'), '1', 2) != '01'
id FROM emp WHERE IF(is_member('us'), 'US', 'Asia') = country
id FROM emp WHERE is_member(concat('e', lower('U'))) AND 'a@example.com' LIKE '%@example.com' AND 2 >= 2L
id FROM emp WHERE is_member(CASE country WHEN 'Europe' THEN 'eu' WHEN 'US' THEN 'us' END)
id FROM emp WHERE (NULL <=> NULL) AND (1 NOT IN (2, NULL)) IS NULL AND hired > date_sub(DATE'2021-01-01', 365)
id FROM emp WHERE country IN (SELECT country FROM access WHERE is_member(team))
IF(is_member('admins'), name, sha2(name, 256)), IF(is_member('us'), hired, trunc(hired, 'year')), IF(is_member('hr'), salary, NULL) FROM emp
CASE WHEN is_member('admins') THEN ssn ELSE regexp_replace(ssn, '\\d', '*') END, IF(is_member('us'), ssn, mask(ssn)) FROM emp

import { expect, test } from "vitest";
import { analyze } from "../../lib/language/analyze.ts";
import { parseDataStatement } from "../../lib/language/parse.ts";
import { printExpression } from "../../lib/language/print.ts";
import { parseTypeText } from "../../lib/model/data-type.ts";

const schemas = {
  t: "a int, b string, s struct<x: int, y: int>, l array<int>",
  u: "a int, c string",
  w: "p int, q string",
};
const environment = {
  table({ name: [id] }) {
    return schemas[id] && { id, columns: parseTypeText(`struct<${schemas[id]}>`).fields };
  },
};
const analyzed = (sql) => analyze(parseDataStatement(sql), environment);

function lineage(sql) {
  const { columns, complete } = analyzed(sql);
  const shown = columns.map(({ name, sources, unresolved }) => {
    const names = sources.map(({ table, column, fields }) => [table, column, ...fields].join("."));
    return `${name}=${[...names.sort(), ...(unresolved ? ["?"] : [])]}`;
  });
  return [...shown, ...(complete ? [] : ["..."])].join(" ");
}

test.each([
  ["with c as (select a + 1 x, b from t) select x, c from c join u on x = a where b = ''", "x=t.a c=u.c"],
  ["select * from u union select a, b from t except select * from w", "a=t.a,u.a c=t.b,u.c"],
  ["select a, t.a ta from t full join u using (a)", "a=t.a,u.a ta=t.a"],
  ["select z.x, r.m from (select s z, named_struct('m', a, 'n', b) r from t)", "x=t.s.x m=t.a"],
  ["select sum(a) over (partition by b) n, (select max(c) from u where u.a = t.a) m from t", "n=t.a,t.b m=u.c"],
  ["select b, count(*) n, max(a) m, m + 1 k from t group by 1", "b=t.b n= m=t.a k=t.a"],
  ["select e, transform(l, b -> b + a) f from t lateral view explode(l) x as e", "e=t.l f=t.a,t.l"],
  ["select some_udf(a, b) || 'x' f, approx_percentile(s.x, 0.5) g from t group by f", "f=t.a,t.b g=t.s.x"],
  ["select c, mystery from u join nowhere", "c=u.c mystery=?"],
  ["select (select a from nowhere) x from t", "x=?"],
  ["select * from u, nowhere", "a=u.a c=u.c ..."],
  ["select a, c from u union all select * from nowhere", "a=? c=?"],
  ["insert into w select * from u", "p=u.a q=u.c"],
  ["insert into w (q) select c from u", "p= q=u.c"],
  ["insert overwrite w partition (p = 1) select c from u", "p= q=u.c"],
  ["insert into w by name select c q, a p from u", "p=u.a q=u.c"],
  ["insert into w select * from nowhere", "p=? q=?"],
  ["create table n using delta as select b from (select * from t) v", "b=t.b"],
  ["update w x set x.q = q || (select max(c) from u)", "q=u.c,w.q"],
  ["merge into u using (select a, b c from t) s on u.a = s.a when matched then update set *", "a=t.a c=t.b"],
  ["merge into u using t on u.a = t.a when not matched then insert (a, c) values (a, b)", "a=t.a c=t.b"],
])("lineage of %s", (sql, expected) => expect(lineage(sql)).toBe(expected));

test.each([
  ["select b from (select * from t) v where a > 1", "t(a,b)"],
  ["with c as (select * from t) select count(*) from c, c d where d.b = ''", "t(b)"],
  ["select a from (select distinct a, b from t)", "t(a,b)"],
  ["select a from (select a, b from t union all select * from u)", "t(a) u(a)"],
  ["select 1 from t where exists (select * from u where c = b)", "t(b) u(c)"],
])("columns used by %s", (sql, expected) => {
  expect(
    analyzed(sql)
      .scans.map(({ table, columns }) => `${table.id}(${columns})`)
      .join(" "),
  ).toBe(expected);
});

test.each([
  ["select 1 from t, u where t.a = 1 and c > 'x' and t.a = u.a and rand() < t.a", "t:(a = 1) u:(c > 'x')"],
  ["select 1 from (select a k from (select * from t) v) where k in (1, 2)", "t:(a IN (1, 2))"],
  ["select 1 from t left join u on b = 'x' and c = 'y'", "u:(c = 'y')"],
  ["select 1 from t left join u on true where c is null and coalesce(c, '') = '' and u.a = 1", "u:(a = 1)"],
  ["select 1 from t full join u on b = 'x' and c = 'y'", ""],
  ["select 1 from t anti join u on b = 'x' and c = 'y'", "u:(c = 'y')"],
  ["select 1 from t left join u on true join w on c is null", ""],
  ["select 1 from (select a from t limit 5) where a = 1", ""],
  ["select 1 from (select a, rank() over (order by a) from t) where a = 1", ""],
  ["select 1 from (select a from t qualify rank() over (order by a) = 1) where a = 1", ""],
  ["with c as (select a from t) select 1 from c, c d where d.a = 1", ""],
  ["select 1 from t where not exists (select 1 from u where b = 'x')", ""],
])("sound filters of %s", (sql, expected) => {
  const shown = analyzed(sql).scans.flatMap(({ table, filters }) =>
    filters.map((each) => `${table.id}:${printExpression(each)}`),
  );
  expect(shown.join(" ").replaceAll("`", "")).toBe(expected);
});

// What gives each page of the explorer something to show. It leaves the two sales tables unprotected.
import { DAY, timeOf } from "../model/clock.ts";

export const demoStatements: readonly string[] = [
  "CREATE SCHEMA prod.marketing COMMENT 'Customers and what they spend'",
  `CREATE TABLE prod.marketing.customers COMMENT 'One row for each customer' AS
   SELECT customer_id, concat('customer', customer_id, '@example.com') AS email, customer_country AS country,
          count(*) AS orders, sum(amount) AS lifetime_value
   FROM prod.sales.orders_silver GROUP BY customer_id, customer_country ORDER BY customer_id`,
  `CREATE VIEW prod.marketing.revenue_by_country COMMENT 'Revenue and customers in each country' AS
   SELECT country, count(*) AS customers, sum(lifetime_value) AS revenue
   FROM prod.marketing.customers GROUP BY country`,
  `CREATE TABLE prod.marketing.country_totals COMMENT 'A snapshot of revenue, for partners' AS
   SELECT country, revenue FROM prod.marketing.revenue_by_country`,
  `CREATE FUNCTION prod.marketing.hide_email(email STRING) COMMENT 'Keeps only the domain'
   RETURN regexp_replace(email, '^[^@]+', '***')`,
  "CREATE VOLUME prod.marketing.campaigns COMMENT 'Briefs and mailing lists'",
  "CREATE GOVERNED TAG pii DESCRIPTION 'Personal data' VALUES ('email', 'name')",
  "ALTER TABLE prod.marketing.customers ALTER COLUMN email SET TAGS ('pii' = 'email')",
  "ALTER TABLE prod.marketing.customers ALTER COLUMN email COMMENT 'Where receipts go'",
  "ALTER TABLE prod.marketing.customers SET TAGS ('tier' = 'gold')",
  "ALTER TABLE prod.sales.orders_silver SET TAGS ('tier' = 'silver')",
];

/** Only for the demo's own directory. */
export const demoStatementsWithPrincipals = (now: number): string[] => [
  `CREATE POLICY hide_emails ON SCHEMA prod.marketing COMMENT 'Only engineers see addresses'
   COLUMN MASK prod.marketing.hide_email TO \`account users\` EXCEPT \`admin-group\`, \`data-engineers-group\`
   FOR TABLES MATCH COLUMNS has_tag_value('pii', 'email') AS address ON COLUMN address`,
  "GRANT USE SCHEMA, SELECT, MODIFY, READ VOLUME, WRITE VOLUME ON SCHEMA prod.marketing TO `data-engineers-group`",
  "GRANT USE SCHEMA ON SCHEMA prod.marketing TO `analysts-group`",
  "GRANT SELECT ON prod.marketing.revenue_by_country TO `analysts-group`",
  "GRANT READ VOLUME ON VOLUME prod.marketing.campaigns TO `analysts-group`",
  `GRANT SELECT ON prod.marketing.customers TO \`europe-analysts\` UNTIL '${timeOf(now + 30 * DAY)}'`,
];

export const demoFiles: Readonly<Record<string, string>> = {
  "README.md": "# Campaigns\n\nOne folder for each campaign.\n",
  "spring/brief.txt": "Win back customers who returned an order.\n",
  "spring/targets.csv": "customer_id,discount\n1001,10\n1014,15\n",
  "autumn/brief.txt": "Thank the customers who spent most.\n",
};

/** Paths below Unity Catalog's root, and what to post there. */
export const demoObjects: readonly (readonly [path: string, body: object])[] = [
  ["models", { catalog_name: "prod", schema_name: "marketing", name: "churn", comment: "Who may stop ordering" }],
  ["shares", { name: "partners", comment: "What our partners may read" }],
  ["recipients", { name: "agency", comment: "The advertising agency" }],
];

export const demoRequest = {
  comment: "For the quarterly returns report",
  securable_permissions: [
    { securable: { type: "catalog", full_name: "prod" }, permissions: ["USE_CATALOG"] },
    { securable: { type: "schema", full_name: "prod.sales" }, permissions: ["USE_SCHEMA"] },
    { securable: { type: "table", full_name: "prod.sales.orders_silver" }, permissions: ["SELECT"] },
  ],
};

/** What is stored for a table without any. */
export const NO_COLUMNS = "[]";

// The single description of what a card shows. Its chart, table, caption, CSV and SQL are all derived from it.

export const quoteLiteral = (text) => `'${text.replaceAll("'", "''")}'`;

/** The `rows` that the query `baseSql` of `view` returned for `parameters`. A method changes the rows and the SQL alike. */
export class Result {
  conditions = [];

  constructor(fields) {
    Object.assign(this, fields);
  }

  /** Keep the rows whose `column` has one of `values`. Call this before `limitRows`. */
  filterRows(column, values) {
    const valueSet = new Set(values);
    const rows = this.rows.filter((row) => valueSet.has(row[column]));
    const condition = `${column} IN (${[...valueSet].map(quoteLiteral).join(", ")})`;
    return rows.length === this.rows.length ? this : new Result({ ...this, rows, conditions: [...this.conditions, condition] });
  }

  limitRows(limit) {
    return this.rows.length <= limit ? this : new Result({ ...this, rows: this.rows.slice(0, limit), limit });
  }

  /** Prepend the column `name`, which has the name of each row's target. */
  addTargetNames(targets) {
    const namesById = new Map(targets.map(({ id, name }) => [id, name]));
    const branches = targets.map(({ id, name }) => `WHEN ${quoteLiteral(id)} THEN ${quoteLiteral(name)}`);
    const rows = this.rows.map((row) => ({ name: namesById.get(row.target), ...row }));
    return new Result({ ...this, rows, nameColumn: `CASE target ${branches.join(" ")} END AS name, ` });
  }

  get sql() {
    const { baseSql, nameColumn = "", conditions, limit } = this;
    const clauses = [conditions.length > 0 && `WHERE ${conditions.join(" AND ")}`, limit && `LIMIT ${limit}`].filter(Boolean);
    if (!baseSql || !(nameColumn || clauses.length)) return baseSql;
    return [`SELECT ${nameColumn}* FROM (`, baseSql, ")", ...clauses].join("\n");
  }
}

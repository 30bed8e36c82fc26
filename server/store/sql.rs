//! A statement that is written once and runs on either database.

use std::borrow::Cow;

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, Encode, Type};

use super::column::{Bind, FromRow, Row, Value};
use super::database::{Connection, Engine};

/// The text is static, so users' text reaches the database only as parameters.
pub fn sql(text: &'static str) -> Statement {
    Statement { text: Cow::Borrowed(text), values: Vec::new(), locks_rows: false }
}

#[must_use]
pub struct Statement {
    text: Cow<'static, str>,
    values: Vec<Value>,
    locks_rows: bool,
}

impl Statement {
    /// Gives the next of `$1`, `$2` and so on its value.
    pub fn bind(mut self, value: impl Bind) -> Self {
        self.values.push(value.value());
        self
    }

    pub fn push_text(mut self, text: &'static str) -> Self {
        self.text.to_mut().extend([" ", text]);
        self
    }

    /// Appends text whose `$_` stands for the value.
    pub fn push(mut self, text: &'static str, value: impl Bind) -> Self {
        self = self.bind(value);
        let text = text.replace("$_", &format!("${}", self.values.len()));
        self.text.to_mut().extend([" ", &text]);
        self
    }

    /// Appends a condition only if it has a value. A planner cannot use an index for `$1 IS NULL OR …`.
    pub fn push_some(self, text: &'static str, value: Option<impl Bind>) -> Self {
        match value {
            Some(value) => self.push(text, value),
            None => self,
        }
    }

    /// Appends the values in parentheses, to follow `IN`.
    pub fn push_list<T: Bind>(mut self, values: &[T]) -> Self {
        // Rounding the length up keeps the number of distinct prepared statements small.
        let padded = (0..values.len().next_power_of_two()).map(|index| values.get(index));
        for (index, value) in padded.enumerate() {
            self = self.push(if index == 0 { "($_" } else { ", $_" }, value);
        }
        self.push_text(")")
    }

    /// Appends `LIMIT` with the number itself. Given a parameter, PostgreSQL plans for a large table anew each time.
    pub fn limit(mut self, rows: u32) -> Self {
        self.text.to_mut().extend([" LIMIT ", &rows.to_string()]);
        self
    }

    /// Holds the selected rows until the transaction ends. In SQLite the transaction already holds everything.
    pub fn locking(self) -> Self {
        Self { locks_rows: true, ..self }
    }

    pub async fn all<T: FromRow>(self, db: &mut Connection) -> Result<Vec<T>> {
        self.rows(db).await?.iter().map(T::from_row).collect()
    }

    pub async fn optional<T: FromRow>(self, db: &mut Connection) -> Result<Option<T>> {
        self.rows(db).await?.first().map(T::from_row).transpose()
    }

    pub async fn one<T: FromRow>(self, db: &mut Connection) -> Result<T> {
        self.optional(db).await?.context("a statement that always gives a row gave none")
    }

    pub async fn execute(self, db: &mut Connection) -> Result<()> {
        self.rows(db).await.map(drop)
    }

    async fn rows(mut self, db: &mut Connection) -> Result<Vec<Row>> {
        Ok(match &mut db.0 {
            Engine::Sqlite(held) => {
                self.query().fetch_all(held.connection()).await?.into_iter().map(Row::Sqlite).collect()
            }
            Engine::Postgres(held) => {
                if self.locks_rows {
                    self.text.to_mut().push_str(" FOR NO KEY UPDATE");
                }
                self.query().fetch_all(held.connection()).await?.into_iter().map(Row::Postgres).collect()
            }
        })
    }

    fn query<DB: sqlx::Database>(self) -> sqlx::query::Query<'static, DB, DB::Arguments>
    where
        Option<bool>: Encode<'static, DB> + Type<DB>,
        Option<i64>: Encode<'static, DB> + Type<DB>,
        Option<String>: Encode<'static, DB> + Type<DB>,
        Option<Vec<u8>>: Encode<'static, DB> + Type<DB>,
    {
        self.values.into_iter().fold(sqlx::query(AssertSqlSafe(self.text)), |query, value| match value {
            Value::Boolean(value) => query.bind(value),
            Value::Integer(value) => query.bind(value),
            Value::Text(value) => query.bind(value),
            Value::Bytes(value) => query.bind(value),
        })
    }
}

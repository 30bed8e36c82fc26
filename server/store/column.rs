//! How the domain's types go into columns and come out again.

use anyhow::{Context, Result};
use gfxboard::api::{FileRole, Shard};
use gfxboard::model::{Arch, Branch, CommitId, ProjectName, Purpose, RunId, RunState, Scope, SuiteName, WebLink};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row as _;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;

/// The four types that both databases agree on. PostgreSQL needs to know the type even of a NULL.
pub enum Value {
    Boolean(Option<bool>),
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub fn get<T: Load>(&self, column: &str) -> Result<T> {
        self.optional(column)?.with_context(|| format!("the column {column} is NULL"))
    }

    pub fn optional<T: Load>(&self, column: &str) -> Result<Option<T>> {
        T::load(self, column).with_context(|| format!("cannot read the column {column}"))
    }

    fn first_column(&self) -> &str {
        use sqlx::Column as _;
        match self {
            Self::Sqlite(row) => row.column(0).name(),
            Self::Postgres(row) => row.column(0).name(),
        }
    }
}

pub trait Bind {
    const NULL: Value;
    fn value(&self) -> Value;
}

pub trait Load: Sized {
    fn load(row: &Row, column: &str) -> Result<Option<Self>>;
}

pub trait FromRow: Sized {
    fn from_row(row: &Row) -> Result<Self>;
}

/// A row of one column is that column.
impl<T: Load> FromRow for T {
    fn from_row(row: &Row) -> Result<Self> {
        row.get(row.first_column())
    }
}

impl<T: Bind + ?Sized> Bind for &T {
    const NULL: Value = T::NULL;
    fn value(&self) -> Value {
        T::value(self)
    }
}

impl<T: Bind> Bind for Option<T> {
    const NULL: Value = T::NULL;
    fn value(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::value)
    }
}

macro_rules! native_columns {
    ($($type:ty => $variant:ident),+) => {$(
        impl Bind for $type {
            const NULL: Value = Value::$variant(None);
            fn value(&self) -> Value {
                Value::$variant(Some(self.to_owned()))
            }
        }

        impl Load for $type {
            fn load(row: &Row, column: &str) -> Result<Option<Self>> {
                Ok(match row {
                    Row::Sqlite(row) => row.try_get(column)?,
                    Row::Postgres(row) => row.try_get(column)?,
                })
            }
        }
    )+};
}
native_columns!(bool => Boolean, i64 => Integer, String => Text, Vec<u8> => Bytes);

/// Stores a type as another, given the conversion each way.
macro_rules! column {
    ($type:ty as $stored:ty, $store:expr, $load:expr) => {
        impl $crate::store::column::Bind for $type {
            const NULL: $crate::store::column::Value = <$stored as $crate::store::column::Bind>::NULL;
            fn value(&self) -> $crate::store::column::Value {
                let store: fn(&Self) -> $stored = $store;
                $crate::store::column::Bind::value(&store(self))
            }
        }

        impl $crate::store::column::Load for $type {
            fn load(row: &$crate::store::column::Row, column: &str) -> anyhow::Result<Option<Self>> {
                let load: fn($stored) -> anyhow::Result<Self> = $load;
                <$stored as $crate::store::column::Load>::load(row, column)?.map(load).transpose()
            }
        }
    };
}

/// Stores types as the text that they display as and parse from.
macro_rules! text_columns {
    ($($type:ty),+) => {$(
        $crate::store::column::column!($type as String, ToString::to_string, |text| Ok(text.parse()?));
    )+};
}

/// Declares a table's key, so that it cannot be mistaken for another table's.
macro_rules! row_id {
    ($name:ident) => {
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
        )]
        pub struct $name(i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }

        $crate::store::column::column!($name as i64, |id| id.0, |id| Ok(Self(id)));
    };
}
pub(super) use {column, row_id, text_columns};

column!(u32 as i64, |&number| number.into(), |number| Ok(number.try_into()?));
column!(i32 as i64, |&number| number.into(), |number| Ok(number.try_into()?));
column!(RunId as i64, |id| id.0, |id| Ok(Self(id)));
column!(Timestamp as i64, |time| time.as_microsecond(), |time| Ok(Self::from_microsecond(time)?));
text_columns!(Arch, Branch, CommitId, FileRole, ProjectName, Purpose, RunState, Scope, Shard, SuiteName, WebLink);

impl Bind for str {
    const NULL: Value = String::NULL;
    fn value(&self) -> Value {
        Value::Text(Some(self.to_owned()))
    }
}

impl Bind for [u8] {
    const NULL: Value = Vec::<u8>::NULL;
    fn value(&self) -> Value {
        Value::Bytes(Some(self.to_owned()))
    }
}

/// A value kept as JSON text.
pub struct Json<T>(pub T);

impl<T: Serialize> Bind for Json<T> {
    const NULL: Value = String::NULL;
    fn value(&self) -> Value {
        Value::Text(Some(serde_json::to_string(&self.0).expect("stored types have only strings as keys")))
    }
}

impl<T: DeserializeOwned> Load for Json<T> {
    fn load(row: &Row, column: &str) -> Result<Option<Self>> {
        Ok(String::load(row, column)?.map(|text| serde_json::from_str(&text)).transpose()?.map(Self))
    }
}

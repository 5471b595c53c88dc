//! The records of `llvm-tblgen --dump-json`, as far as combine rules need them.

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use std::collections::BTreeMap;

/// By name.
pub(super) struct Records(BTreeMap<String, Record>);

/// Any record may have fields of these names, with any type.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Record {
    #[serde(rename = "!superclasses")]
    classes: Vec<String>,
    #[serde(rename = "!locs")]
    places: Vec<String>,
    pub defs: Value,
    pub action0: Value,
    pub action1: Value,
    /// What older versions call the two actions.
    pub r#match: Value,
    pub apply: Value,
    pub predicates: Value,
    pub in_operands: Value,
    pub out_operands: Value,
    pub alternatives: Value,
    pub op_name: Value,
    pub size: Value,
    #[serde(rename = "isVector")]
    pub is_vector: Value,
}

/// `(operator value:$name, ...)`
pub(super) struct Dag<'j> {
    pub operator: &'j str,
    pub arguments: Vec<(&'j Value, Option<&'j str>)>,
}

impl<'j> Dag<'j> {
    pub fn of(value: &'j Value) -> Option<Dag<'j>> {
        let arguments = value["args"].as_array()?.iter().map(|it| (&it[0], it[1].as_str()));
        Some(Dag { operator: record_name(&value["operator"])?, arguments: arguments.collect() })
    }
}

/// The record that a value refers to.
pub(super) fn record_name(value: &Value) -> Option<&str> {
    value["def"].as_str()
}

impl Record {
    pub fn is(&self, class: &str) -> bool {
        self.classes.iter().any(|it| it == class)
    }

    /// A file's name, without its folder, and a line. One from a multiclass has several places, of
    /// which that in the `preferred` file is given.
    pub fn place(&self, preferred: &str) -> (&str, usize) {
        let all = self.places.iter().filter_map(|it| it.rsplit_once(':'));
        let best = all.min_by_key(|(file, _)| *file != preferred);
        best.map_or(("", 1), |(file, line)| (file, line.parse().unwrap_or(1)))
    }
}

impl Records {
    pub fn parse(json: &[u8]) -> serde_json::Result<Records> {
        serde_json::Deserializer::from_slice(json).deserialize_map(Records(BTreeMap::new()))
    }

    /// The record of this name, if it is of this class.
    pub fn get(&self, name: &str, class: &str) -> Option<&Record> {
        self.0.get(name).filter(|record| record.is(class))
    }

    pub fn combines(&self) -> impl Iterator<Item = (&String, &Record)> {
        self.0.iter().filter(|(_, record)| record.is("GICombineRule"))
    }
}

/// The keys that start with `!` are no records.
impl<'de> Visitor<'de> for Records {
    type Value = Records;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object of records")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Records, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name.starts_with('!') {
                map.next_value::<IgnoredAny>()?;
            } else {
                self.0.insert(name, map.next_value()?);
            }
        }
        Ok(self)
    }
}

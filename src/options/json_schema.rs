//! The JSON Schema of a job file, for editors.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::{ColumnOptions, Columns, ErrorLimit, Options, Size, Type, Widths};

/// For the types that are read from text of their own.
macro_rules! spelled {
    ($($kind:ty => |$generator:pat_param| $schema:tt),* $(,)?) => {$(
        impl JsonSchema for $kind {
            fn schema_name() -> Cow<'static, str> {
                stringify!($kind).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

spelled! {
    Size => |_| { "type": ["integer", "string"], "examples": ["64MiB"] },
    ErrorLimit => |_| { "type": ["integer", "string"], "examples": [100, "0.5%"] },
    Type => |_| { "type": "string", "examples": ["text", "int", "float", "decimal(12,2)", "bool", "date", "time", "timestamp", "timestamptz"] },
    Widths => |_| { "type": ["integer", "string", "array"], "items": { "type": ["integer", "string"] } },
    Columns => |generator| { "type": ["string", "array"], "items": generator.subschema_for::<ColumnOptions>() },
}

pub(crate) fn json_schema() -> Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Options>().to_value();
    (schema["title"], schema["description"]) = ("Flatwater job file".into(), "Each key is also a flag.".into());
    for key in schema["properties"].as_object_mut().into_iter().flat_map(|keys| keys.values_mut()) {
        let description = key.as_object_mut().and_then(|key| key.remove("description"));
        // A text stands for a list of one, and a variable for anything.
        let text = match key["items"]["type"] == "string" {
            true => json!({ "type": "string" }),
            false => json!({ "type": "string", "pattern": r"\$\{" }),
        };
        *key = json!({ "description": description, "anyOf": [key.clone(), text] });
    }
    schema.sort_all_objects();
    schema
}

//! Options from keys and values: those of a job file, and keywords.

use toml::{Table, Value};

use super::Options;
use crate::error::{Error, Result};

/// The lists that may be given as one text with commas, as their flags are.
const WITH_COMMAS: [&str; 5] = ["names", "rename", "add", "select", "drop"];

impl Options {
    /// Parses the text of a job file.
    ///
    /// # Errors
    /// If the text is not TOML, or has an unknown key or a value of the wrong type.
    pub fn from_toml(text: &str) -> Result<Self> {
        from_table(parse(text)?, |key| place_in(text, key))
    }

    /// Options from keywords and their values, given as a JSON object. A null is a keyword that is not given.
    ///
    /// ```
    /// let options = flatwater::Options::from_json(r#"{"select": "id,price", "limit": "10", "header": null}"#)?;
    /// assert_eq!((options.select.unwrap().len(), options.limit), (2, Some(10)));
    /// # Ok::<(), flatwater::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it has an unknown key or a value of the wrong type.
    pub fn from_json(text: &str) -> Result<Self> {
        fn without_nulls(value: &mut serde_json::Value) {
            value.as_object_mut().into_iter().for_each(|object| object.retain(|_, value| !value.is_null()));
            match value {
                serde_json::Value::Object(object) => object.values_mut().for_each(without_nulls),
                serde_json::Value::Array(array) => array.iter_mut().for_each(without_nulls),
                _ => {}
            }
        }
        let wrong = |cause: serde_json::Error| Error::usage(format!("the options cannot be read: {cause}"));
        let mut keys = serde_json::from_str(text).map_err(wrong)?;
        without_nulls(&mut keys);
        from_table(serde_json::from_value(keys).map_err(wrong)?, |key| format!("the option {key}"))
    }

    /// A job or schema file, in whose texts `${NAME}` stands for that environment variable, and `$${` for `${`.
    pub(crate) fn from_file(bytes: &[u8]) -> Result<Self> {
        let text = str::from_utf8(bytes).map_err(|_| Error::usage("the job or schema file is not UTF-8"))?;
        let mut keys = parse(text)?;
        for (key, value) in &mut keys {
            expand(value).map_err(|error| error.preceded_by(&format!("{}: ", place_in(text, key))))?;
        }
        from_table(keys, |key| place_in(text, key))
    }
}

fn parse(text: &str) -> Result<Table> {
    toml::from_str(text).map_err(|cause| {
        // The line itself is left out, because a URL in it may hold a secret.
        let line = cause.span().map_or(0, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
        Error::usage(format!("line {} of the job file: {}", line + 1, cause.message()))
    })
}

fn place_in(text: &str, key: &str) -> String {
    let is_it = |line: &str| {
        line.trim_start_matches([' ', '[', '"'])
            .strip_prefix(key)
            .is_some_and(|rest| rest.starts_with([' ', '=', ']', '"']))
    };
    text.lines().position(is_it).map_or("the job file".into(), |line| format!("line {} of the job file", line + 1))
}

/// A text may stand for a number, a switch or a list, because variables and some callers have nothing else.
fn from_table(mut keys: Table, place: impl Fn(&str) -> String) -> Result<Options> {
    for (key, value) in &mut keys {
        let fits = |value: &Value| Table::from_iter([(key.clone(), value.clone())]).try_into::<Options>().map(drop);
        let Err(cause) = fits(value) else { continue };
        let others = value.as_str().into_iter().flat_map(|text| {
            let list: Vec<_> = if WITH_COMMAS.contains(&&**key) { text.split(',').collect() } else { vec![text] };
            // A text that looks like an array or a table is still one text.
            let scalars = text.parse().into_iter().chain(text.to_lowercase().parse());
            scalars.filter(|value: &Value| !value.is_array() && !value.is_table()).chain([Value::from(list)])
        });
        let found = others.into_iter().find(|other| fits(other).is_ok());
        *value = found.ok_or_else(|| refusal(&place(key), cause.message()))?;
    }
    keys.try_into().map_err(|cause| Error::usage(cause.message()))
}

fn refusal(place: &str, message: &str) -> Error {
    let (message, known) = message.split_once(", expected one of ").unwrap_or((message, ""));
    let wrong = message.split('`').nth(1).unwrap_or_default();
    let nearest = known.split('`').skip(1).step_by(2).min_by_key(|key| strsim::levenshtein(key, wrong));
    let error = Error::usage(format!("{place}: {message}"));
    let alone = Table::from_iter([(wrong.to_owned(), Value::from(""))]).try_into::<Options>();
    if message.starts_with("unknown field") && !alone.is_err_and(|cause| cause.message().starts_with("unknown field")) {
        return error.with_help(format!("`{wrong}` is an option of the whole job: put it above the first [[table]]"));
    }
    nearest.into_iter().fold(error, |error, key| error.with_help(format!("the nearest that is known is `{key}`")))
}

fn expand(value: &mut Value) -> Result<()> {
    let text = match value {
        Value::String(text) => text,
        Value::Array(values) => return values.iter_mut().try_for_each(expand),
        Value::Table(keys) => return keys.iter_mut().try_for_each(|(_, value)| expand(value)),
        _ => return Ok(()),
    };
    // No variable has these in its name, and the standard library may panic on them.
    let read_variable = |name: &str| if name.contains(['=', '\0']) { None } else { std::env::var(name).ok() };
    let (mut expanded, mut rest) = (String::new(), text.as_str());
    while let Some((before, after)) = rest.split_once("${") {
        match (before.strip_suffix('$'), after.split_once('}').filter(|(name, _)| !name.is_empty())) {
            (None, Some((name, after))) => {
                let unset = || {
                    Error::usage(format!("the variable {name} is not set"))
                        .with_help("set it, or write $${ for a plain ${")
                };
                (expanded, rest) = (expanded + before + &read_variable(name).ok_or_else(unset)?, after);
            }
            (escaped, _) => (expanded, rest) = (expanded + escaped.unwrap_or(before) + "${", after),
        }
    }
    *text = expanded + rest;
    Ok(())
}

//! What is made from the declarations of the options: completions, the man page, the JSON Schema and the reference.

use std::io::{self, Write};

use clap::builder::PossibleValue;
use clap::{Arg, Command, ValueEnum};
use clap_complete::Shell;
use serde_json::Value;

use super::commands::{SUBCOMMANDS, Verb, is_switch, option_flags, own_flags, root};
use crate::options::json_schema;

pub(super) const WHAT: &str = "what";

pub(super) fn command() -> Command {
    let shells = Shell::value_variants().iter().filter_map(Shell::to_possible_value);
    let all: Vec<_> = shells.chain(["man", "job-schema", "reference"].map(PossibleValue::new)).collect();
    Command::new("generate")
        .about("Print a shell's completions, the man page, the JSON Schema of job files or the options reference")
        .after_help("Examples:\n  source <(flatwater generate bash)\n  flatwater generate man | man -l -")
        .arg(Arg::new(WHAT).value_name("WHAT").required(true).value_parser(all))
}

pub(super) fn generate(what: &str) -> io::Result<Vec<u8>> {
    let (mut out, flags) = (Vec::new(), option_flags());
    match what.parse::<Shell>() {
        Ok(shell) => {
            let mut command = root(|sub| sub.command(flags.iter().filter(|arg| sub.takes(arg)).cloned()));
            clap_complete::generate(shell, &mut command, "flatwater", &mut out);
        }
        _ if what == "man" => man_page(flags, &mut out)?,
        _ if what == "job-schema" => writeln!(out, "{:#}", json_schema())?,
        _ => reference(flags, &mut out)?,
    }
    Ok(out)
}

/// One page for all commands, since they share their flags.
fn man_page(flags: Vec<Arg>, out: &mut Vec<u8>) -> io::Result<()> {
    let commands: String = SUBCOMMANDS.iter().map(|sub| format!("\n\n{}: {}.", sub.name, sub.about)).collect();
    let examples: String =
        SUBCOMMANDS.iter().flat_map(|sub| sub.examples).map(|example| format!("flatwater {example}\n\n")).collect();
    let command = Command::new("flatwater")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .long_about(format!("{}. COMMAND is one of these:{commands}", env!("CARGO_PKG_DESCRIPTION")))
        .after_help(examples + "The exit code is 1 for bad data, 2 for bad usage, and 3 for what a retry may cure.")
        .arg(Arg::new("command").value_name("COMMAND").required(true))
        .args(own_flags(Verb::Peek))
        .args(flags);
    let page = clap_mangen::Man::new(command);
    page.render_title(out)?;
    page.render_name_section(out)?;
    out.extend(b".SH SYNOPSIS\n\\fBflatwater\\fR \\fICOMMAND\\fR [\\fISOURCE\\fR]... [\\fIFLAG\\fR]...\n");
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    page.render_extra_section(out)
}

const PREFACE: &str = "# Options

<!-- Made by `flatwater generate reference` from the declarations in src/options. -->

A flag is also a key in a [job file](reading.md#job-files), a Python keyword and a field of the Rust `Options`:
`--skip-lines` is `skip_lines`. Every switch has a `--no-` form. A command refuses a flag that means nothing to it.";

fn reference(flags: Vec<Arg>, out: &mut Vec<u8>) -> io::Result<()> {
    let own = own_flags(Verb::Peek).into_iter().map(|arg| arg.help_heading("Only on the command line"));
    let flags: Vec<_> = flags.into_iter().chain(own).collect();
    let mut headings: Vec<_> = flags.iter().map(Arg::get_help_heading).collect();
    headings.dedup();
    writeln!(out, "{PREFACE}")?;
    for heading in headings {
        writeln!(out, "\n## {}\n\n| Flag | Meaning |\n|---|---|", heading.unwrap_or("Sources and job"))?;
        for arg in flags.iter().filter(|arg| arg.get_help_heading() == heading) {
            let names =
                [arg.get_short().map(|short| format!("-{short},")), arg.get_long().map(|long| format!("--{long}"))];
            let value = arg.get_value_names().filter(|_| !is_switch(arg)).map(|names| names[0].to_string());
            let spelled: Vec<_> = names.into_iter().chain([value]).flatten().collect();
            let choice = |value: &PossibleValue| {
                format!(
                    "<br>`{}`{}",
                    value.get_name(),
                    value.get_help().map_or(String::new(), |help| format!(": {help}"))
                )
            };
            let choices: String = arg.get_possible_values().iter().filter(|_| !is_switch(arg)).map(choice).collect();
            writeln!(
                out,
                "| `{}` | {} |",
                spelled.join(" "),
                cell(&format!("{}{choices}", arg.get_help().unwrap_or_default()))
            )?;
        }
    }
    let schema = json_schema();
    for (key, name) in [("columns", "ColumnOptions"), ("record_types", "RecordType"), ("filters", "Filter")] {
        writeln!(out, "\n## `[[{key}]]` in a job file\n\n| Key | Meaning |\n|---|---|")?;
        for (key, about) in schema["definitions"][name]["properties"].as_object().into_iter().flatten() {
            let same = format!("As `--{}`, for this column", key.replace('_', "-"));
            writeln!(out, "| `{key}` | {} |", cell(about.get("description").and_then(Value::as_str).unwrap_or(&same)))?;
        }
    }
    Ok(())
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('\n', " ")
}

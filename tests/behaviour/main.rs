//! Behaviour, through the library and the command. Needs no service: what needs a server starts its own on loopback.

mod bad_data;
mod cases;
mod columnar;
mod columns;
mod command;
mod compression;
mod dbf;
mod dialects;
mod encodings;
mod finding;
mod harness;
mod hostile;
mod inference;
mod library;
mod lines;
mod manifests;
mod positional;
mod reading;
mod record_types;
mod remote;
mod server;
mod sniffing;
mod splitting;
mod types;
mod writing;

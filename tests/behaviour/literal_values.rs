//! Option values and paths whose punctuation resembles other syntax.

use crate::harness::{Folder, assert_reads};

#[test]
fn an_unset_variable_is_an_error_whatever_its_name() {
    for name in ["export.root", "export-root", "Internal.Job.Directory"] {
        let directory = Folder::with(&[("job.toml", format!("optional = ['${{{name}}}/in.csv']"))]);
        directory.run("count --job job.toml").fails(2, &[name]);
    }
}

#[test]
fn a_null_marker_that_resembles_an_array_is_one_marker() {
    for marker in ["[]", "[0]", "[NULL]"] {
        assert_reads(format!("id,v\n1,{marker}\n2,0\n"), &format!("null = '{marker}'"), "id,v\n1,\n2,0\n");
    }
}

#[test]
fn a_partition_value_keeps_its_exclamation_marks() {
    for value in ["Wham!", "Go! Go! Go", "!a"] {
        let directory = Folder::with(&[(&format!("in/band={value}/year=1984/a.csv"), "id,n\n1,2\n")]);
        assert_eq!(directory.run("convert in --add partitions").ok(), format!("id,n,band,year\n1,2,{value},1984\n"));
    }
}

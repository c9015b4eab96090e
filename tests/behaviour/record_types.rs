//! Several kinds of record in one file.

use flatwater::ErrorKind;

use crate::harness::{Folder, assert_fails, assert_fails_with_kind, assert_reads};

const TYPES: &str = "
[[record_types]]
name = 'shop'\nid = 'S'\ncolumns = 'tag,name'
[[record_types]]
name = 'order'\nid = 'O'\nparent = 'shop'\ncarry = ['name']\ncolumns = 'tag,number:int'
[[record_types]]
name = 'item'\nid = 'I'\nparent = 'order'\ncarry = ['name', 'number']\ncolumns = 'tag,name,qty'";

const INPUT: &str = "S;\"a;b\"\nO;01\nI;nut;2\nI;\"\";3\nO;2\nI;pin;\nS;c\nO;3\nI;bolt;9\n";

fn items(more: &str) -> String {
    format!("record_type = 'item'\ndrop = ['tag']\nout_header = false\n{more}\n{TYPES}")
}

#[test]
fn parents_are_carried_down() {
    let job = format!("record_type = 'item'\nadd = ['record_type', 'line']{TYPES}");
    let expected = "shop_name,number,tag,name,qty,record_type,line\n\
                    a;b,1,I,nut,2,item,3\na;b,1,I,\"\",3,item,4\na;b,2,I,pin,,item,6\nc,3,I,bolt,9,item,9\n";
    let summary = assert_reads(INPUT, &job, expected);
    assert_eq!((summary.rows_read, summary.rows_filtered), (9, 5));
}

#[test]
fn a_parent_reaches_children_many_chunks_below() {
    let mut random = fastrand::Rng::with_seed(9);
    let (mut input, mut expected) = (String::new(), String::new());
    for shop in 0..6 {
        input += &format!("xS{shop:3}\n");
        for order in 0..random.usize(..5) {
            input += &format!("xO{order:3}\n");
            for item in 0..random.usize(..90) {
                input += &format!("xI{item:3}\n");
                expected += &format!("{shop},{order},{item}\n");
            }
        }
    }
    let kind = |name, id, parent: &str| {
        format!(
            "[[record_types]]\nname = '{name}'\nid = '{id}'\n{parent}\ncolumns = [{{ name = '{name}', start = 3, width = 3 }}]\n"
        )
    };
    let types = kind("shop", "S", "") + &kind("order", "O", "parent = 'shop'") + &kind("item", "I", "parent = 'order'");
    let job = format!("record_id = 2\nrecord_type = 'item'\nout_header = false\nrecord_length = 5\n{types}");
    assert_reads(&input, &job, &expected);
    assert_reads(input.replace('\n', ""), &job, &expected);
}

#[test]
fn a_child_never_takes_the_parent_of_others() {
    assert_fails("S,a\nO,1\nS,b\nI,nut,2\n", &items(""), "orphan_record", &["line 4", "item", "order"]);
    for bad_parent in [b"O,2,3".as_slice(), b"O,\"2", b"O,\xFF", b"o,2"] {
        let input = [b"S,a\nO,1\nI,nut,2\n", bad_parent, b"\nI,pin,3\nS,a\nO,4\nI,bolt,5\n"].concat();
        let summary = assert_reads(input, &items("on_error = 'skip-row'"), "a,1,nut,2\na,4,bolt,5\n");
        assert_eq!(summary.rows_rejected, 2);
    }
}

#[test]
fn a_parent_that_a_filter_drops_leaves_orphans() {
    assert_fails(
        "S,a\nO,1\n# note\nI,nut,2\nO,2\nI,pin,3\n",
        &items("drop_lines = ['^#', '^O,2']"),
        "orphan_record",
        &["line 6"],
    );
}

#[test]
fn an_unknown_id_is_an_error_or_skipped_or_the_first_type() {
    let input = "S,a\nX,b\nO,1\nI,nut,2\n";
    assert_fails(
        input,
        &items("raw_records = true"),
        "unknown_record",
        &["line 2", "X", "S", "O", "I", "--unknown-records"],
    );
    assert_reads("S,a\nX,b,c,d\nO,1\nI,nut,2\n", &items("unknown_records = 'skip'"), "a,1,nut,2\n");
    assert_fails(input, &items("unknown_records = 'skip'"), "orphan_record", &["line 3"]);
    assert_reads(input, &items("unknown_records = 'first'"), "b,1,nut,2\n");
}

#[test]
fn a_split_writes_each_type_with_its_own_columns_in_one_pass() {
    let folder = Folder::with(&[("in.txt", INPUT), ("job.toml", TYPES)]);
    folder.shell("$0 split - --job job.toml -o 'out/{record_type}.csv' --drop tag --add row --limit 8 < in.txt").ok();
    assert_eq!(folder.read("out/shop.csv"), "name,row\na;b,1\nc,2\n");
    assert_eq!(folder.read("out/order.csv"), "name,number,row\na;b,1,1\na;b,2,2\nc,3,3\n");
    assert_eq!(folder.read("out/item.csv").lines().count(), 4);
    folder.run("split in.txt --job job.toml -o typed/{record_type}/{name}.jsonl --infer --chunk-size 9").ok();
    assert_eq!(
        folder.read("typed/item/bolt.jsonl"),
        "{\"shop_name\":\"c\",\"number\":3,\"tag\":\"I\",\"name\":\"bolt\",\"qty\":9}\n"
    );
    folder.run("split in.txt --job job.toml -o columnar/{record_type}.parquet").ok();
    let width = |name: &str| crate::columnar::read_parquet(&folder.join(name)).0.len();
    assert_eq!((width("columnar/shop.parquet"), width("columnar/item.parquet")), (2, 5));
    assert_eq!(folder.run("count in.txt --job job.toml").ok(), "9\n");
}

#[test]
fn types_that_cannot_work_are_refused() {
    for (job, facts) in [
        (TYPES.to_owned(), &["--record-type", "shop", "order", "item"][..]),
        (format!("record_type = 'nope'{TYPES}"), &["nope", "shop", "order", "item"]),
        (items("select = ['nope']"), &["nope"]),
        (TYPES.replace("parent = 'shop'", "parent = 'item'"), &["order", "parent"]),
        (TYPES.replace("id = 'O'", "id = 'S'"), &["order", "id"]),
        ("record_type = 'x'".to_owned(), &["--record-type", "[[record_types]]"]),
    ] {
        assert_fails_with_kind(INPUT, &job, ErrorKind::Usage, facts);
    }
}

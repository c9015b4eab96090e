//! Whether a first row is a header or data, in one file and across the files of a job.

use crate::harness::{Folder, assert_mentions, assert_reads};

#[test]
fn keeps_first_row_with_the_shape_of_the_rows() {
    for input in [
        "kim.lee@corp.test,Kim\nraj@mail.test,Raj\no.neil@corp.test,Orla\n",
        "https://a.test/docs,Docs\nhttps://b.test/shop/1,Shop\nhttp://c.test,Home\n",
        "10.0.0.1,gateway\n10.0.12.40,printer\n192.168.1.7,laptop\n",
        "fe80::1,gateway\n2001:db8::8a2e:370:7334,printer\n2001:db8::2,laptop\n",
        "a4:5e:60:c1:22:0f,gateway\n00:1b:63:84:45:e6,printer\n3c:22:fb:9a:01:7d,laptop\n",
        "f47ac10b-58cc-4372-a567-0e02b2c3d479,open\n9b2d1c3e-7f10-4a55-8c21-5d6e7f8a9b0c,held\n16fd2706-8baf-433b-82eb-8c7fada847da,sent\n",
        "d41d8cd98f00b204e9800998ecf8427e,readme\n9e107d9d372bb6826bd81d3542a419d6,licence\ne4d909c290d0fb1ca068ffaddf22cbd0,notes\n",
        "INV/2026/0098,Miller\nINV/2026/0099,Okafor\nINV/2026/0100,Tanaka\n",
        "SW1A 1AA,London\nEC1A 1BB,Barbican\nM1 1AE,Manchester\nB33 8TH,Birmingham\n",
        "cus_Nf3kLq92Xa,Miller\ncus_9sPz71bQwe,Okafor\ncus_Ab4TT0mnRk,Tanaka\n",
        "+44 20 7946 0958,Miller\n+1 202 555 0143,Okafor\n+81 3 5550 1234,Tanaka\n",
        "12 High Street,Leeds\n7 Mill Lane,York\n221 Station Road,Hull\n",
        "/var/log/app.log,rotate\n/etc/hosts,keep\n/srv/data/a.csv,copy\n",
        "Miller,true\nOkafor,false\nTanaka,false\n",
        "LHR,JFK\nCDG,SFO\nAMS,NRT\nFRA,ORD\n",
        "user_17,Kim\nuser_203,Raj\nuser_9,Li\n",
        "A7,bolt\nB12,washer\nC130,nut\nD45,pin\n",
        "web01.corp.test,up\ndb1.corp.test,down\ncache.corp.test,idle\n",
        "GB29NWBK60161331926819,Kim\nDE89370400440532013000,Raj\nFR1420041010050500013M02606,Li\n",
        "Kim,Oslo,TBD\nRaj,Rome,28\nLi,Oslo,41\nEd,Bern,TBD\nDi,Rome,7\nAl,Oslo,9\nBo,Rome,12\n",
        "#1001,Kim,4\n1002,Raj,5\n1003,Li,6\n",
        "Miller,Y\nOkafor,N\nTanaka,N\n",
        "Miller,no\nOkafor,yes\nTanaka,yes\n",
        "Miller,gold\nOkafor,silver\nTanaka,gold\nSilva,silver\nNovak,gold\n",
        "bolt,,steel\nnut,12,brass\npin,40,zinc\nclip,7,nylon\n",
        "bolt,NULL\nnut,12\npin,40\nclip,7\n",
        "bolt,N/A\nnut,1.25\npin,4.50\nclip,7.75\n",
        "bolt,$1.20\nnut,$12.00\npin,$0.40\n",
        "bolt,12%\nnut,7%\npin,40%\n",
    ] {
        assert_reads(input, "out_header = false", input);
    }
}

#[test]
fn keeps_the_only_line_if_it_has_the_shape_of_data() {
    for input in [
        "kim@corp.test,Kim\n",
        "10.0.0.1,gateway\n",
        "f47ac10b-58cc-4372-a567-0e02b2c3d479,open\n",
        "Miller,true\n",
        "ORD-20931,Miller\n",
        "https://a.test/docs\n",
        "7,Miller,2026-03-01\n",
    ] {
        assert_reads(input, "out_header = false", input);
    }
}

#[test]
fn takes_column_names_as_the_header() {
    for input in [
        "email,name\nkim@corp.test,Kim\nraj@mail.test,Raj\n",
        "sku,item\nAB-17,bolt\nAB-18,nut\n",
        "name,active\nMiller,true\nOkafor,false\n",
        "address1,address2\n12 High Street,Flat 2\n7 Mill Lane,Unit 9\n",
        "Q1,Q2\nagree,disagree\nagree,agree\nneutral,agree\n",
        "ipv4,sha256\n",
        "name,email\n",
        "code,ISO-3166\nFrance,FR\nPeru,PE\n",
        "name,tier\nMiller,gold\nname,tier\nOkafor,gold\nTanaka,silver\n",
        "word,type\ncat,noun\nrun,verb\ntype,verb\ndog,noun\n",
        "id,2025,2026\n1,13.5,14.25\n2,10.5,9.75\n",
    ] {
        assert_reads(input, "", input);
    }
}

#[test]
fn reports_the_header_line_only_if_nothing_decides() {
    let directory = Folder::with(&[
        ("unclear.csv", "otter,river\nheron,marsh\nbadger,wood\n"),
        ("clear.csv", "otter,river\n1,2\n"),
    ]);
    assert_mentions(&directory.run("convert unclear.csv").stderr, &["line 1", "--no-header"]);
    assert_eq!(directory.run("convert clear.csv").stderr, "");
}

#[test]
fn later_files_take_the_first_files_header_and_width() {
    for (first, second, expected_rows) in [
        ("1,bolt,x,y\n2,nut,,z\n", "3,pin,,\n4,clip,,\n", "3,pin,,\n4,clip,,\n"),
        ("1,bolt,loose\n2,nut,\n", "3,pin,\n", "3,pin,\n"),
        ("bolt,12\nnut,30\n", "pin,TBD\nclip,4\nrod,5\n", "pin,TBD\nclip,4\nrod,5\n"),
        ("AB-1,bolt\nAB-2,nut\n", "misc,pin\n", "misc,pin\n"),
        (
            "site,2019,2020\nHull,7,8\nYork,5,6\n",
            "site,2019,2020\nBath,1987,2044\nEly,2001,2002\n",
            "Bath,1987,2044\nEly,2001,2002\n",
        ),
        ("name,tier\nKim,gold\n", "name,tier\nRaj,tier\nLi,tier\n", "Raj,tier\nLi,tier\n"),
    ] {
        let directory = Folder::with(&[("a.csv", first), ("b.csv", second)]);
        let convert = |sources| directory.run(&format!("convert {sources}")).ok();
        assert_eq!(convert("a.csv b.csv"), convert("a.csv") + expected_rows);
    }
}

#[test]
fn keeps_a_header_that_only_resembles_its_rows() {
    for input in [
        "field1,field2\nfield1,field2\na1,b1\na2,b2\n",
        "e,f\nm,n\n",
        "user.host,owner\nweb.corp.test,Kim\ndb.corp.test,Raj\n",
        "Member,Date,Purpose\nKim,May,talks\nRaj,June,visit\nMember,Given,Gift\nLi,July,pen\n",
    ] {
        assert_reads(input, "out_header = false", input.split_once('\n').unwrap().1);
    }
}

#[test]
fn a_placeholder_above_numbers_proves_no_header() {
    for placeholder in ["TBD", "pending", "<0.5", "#DIV/0!"] {
        let directory = Folder::with(&[("in.csv", format!("Kim,Oslo,{placeholder}\nRaj,Rome,28\nLi,Bern,41\n"))]);
        let run = directory.run("count in.csv");
        assert!(run.stdout == "3\n" || run.stderr.contains("--no-header"), "{run:?}");
    }
}

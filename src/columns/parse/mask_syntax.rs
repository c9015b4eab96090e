//! Compiles Java-style masks and `%` formats to the same steps.

use pure_rust_locales::{Locale, locale_match};

use super::date_mask::{Part, Step};
use crate::error::{Error, Result};

pub(super) fn named_locale(name: &str) -> Result<Locale> {
    let (language, country) = name.split('.').next().unwrap_or(name).split_once(['_', '-']).unwrap_or((name, name));
    let language = language.to_lowercase();
    let usual = [
        ("en", "US"),
        ("ja", "JP"),
        ("zh", "CN"),
        ("ko", "KR"),
        ("sv", "SE"),
        ("da", "DK"),
        ("nb", "NO"),
        ("cs", "CZ"),
        ("el", "GR"),
        ("uk", "UA"),
    ];
    let country =
        usual.iter().find(|pair| pair.0 == language && country == name).map_or(country, |pair| pair.1).to_uppercase();
    Locale::try_from(&*format!("{language}_{country}"))
        .map_err(|_| Error::usage(format!("--locale '{name}' is not known")).with_help("write it as fr_FR or de-CH"))
}

pub(super) fn from_percent(format: &str) -> Result<String, String> {
    let (mut java, mut characters) = (String::new(), format.chars());
    while let Some(c) = characters.next() {
        let has_dot = characters.as_str().starts_with('.');
        let code = if c == '%' { characters.find(|c| !"-_0369.:".contains(*c)) } else { None };
        java += match code {
            None | Some('%') => {
                let literal = if c == '\'' {
                    "''".to_owned()
                } else if c.is_alphabetic() || "[]".contains(c) {
                    format!("'{c}'\0")
                } else {
                    c.to_string()
                };
                java += &literal;
                continue;
            }
            Some('f') if has_dot => "[.SSSSSSSSS]",
            Some(code) => {
                let codes = "Yyyyy yyy mMM ddd edd jDDD HHH kHH Ihh lhh Mmm Sss fSSSSSSSSS pa Pa bMMM hMMM BMMMM aEEE AEEEE uu Vww Gyyyy zZ Zz Fyyyy-MM-dd THH:mm:ss RHH:mm DMM/dd/yy";
                codes
                    .split(' ')
                    .find_map(|pair| pair.strip_prefix(code))
                    .ok_or_else(|| format!("has %{code}, which is not known"))?
            }
        };
        // A NUL keeps one field from running into the next, and is then ignored.
        java.push('\0');
    }
    Ok(java)
}

pub(super) fn compile(mask: &str, locale: Locale) -> Result<Vec<Step>, String> {
    let letters: String = mask.split('\'').step_by(2).collect();
    // People write dd/mm/yyyy and YYYY-MM-DD for dates, and there is no doubt what they mean.
    let small_m_is_month = letters.contains(['y', 'Y']) && !letters.contains(['M', 'H', 'h', 'k', 'K', 's']);
    let has_month = small_m_is_month || letters.contains(['M', 'L']);
    let (mut levels, mut is_quoted, mut characters) = (vec![Vec::new()], false, mask.chars().peekable());
    while let Some(c) = characters.next() {
        let mut count = 1;
        while !is_quoted && c.is_ascii_alphabetic() && characters.next_if_eq(&c).is_some() {
            count += 1;
        }
        let digits = |part, most: usize| Step::Digits(part, count.min(most), most);
        let step = match c {
            '\'' if characters.next_if_eq(&c).is_some() => Step::Literal(c),
            '\'' => {
                is_quoted = !is_quoted;
                continue;
            }
            '\0' => continue,
            ' ' => Step::Spaces,
            _ if is_quoted => Step::Literal(c),
            '[' => {
                levels.push(Vec::new());
                continue;
            }
            ']' => Step::Optional(levels.pop().unwrap_or_default()),
            'u' if count == 1 => digits(Part::Weekday, 1),
            'y' | 'Y' | 'u' if count == 2 => Step::Digits(Part::ShortYear, 2, 2),
            'y' | 'Y' | 'u' => Step::Digits(Part::Year, 4, 4),
            'M' | 'L' | 'm' if c != 'm' || small_m_is_month => {
                if count < 3 {
                    digits(Part::Month, 2)
                } else {
                    month_names(locale, count > 3)
                }
            }
            'D' if !has_month => digits(Part::DayOfYear, 3),
            'd' | 'D' => digits(Part::Day, 2),
            'w' => digits(Part::Week, 2),
            'E' => names(
                Part::Weekday,
                &[locale_match!(locale => LC_TIME::DAY), locale_match!(locale => LC_TIME::ABDAY)],
                |n| (n + 6) % 7 + 1,
                usize::from(count < 4),
            ),
            'a' => names(
                Part::Half,
                &[&["AM", "PM"], &["a.m.", "p.m."], locale_match!(locale => LC_TIME::AM_PM)],
                |n| n,
                0,
            ),
            'H' => digits(Part::Hour, 2),
            'k' => digits(Part::HourFromOne, 2),
            'h' => digits(Part::ClockHour, 2),
            'K' => digits(Part::HourOfHalf, 2),
            'm' => digits(Part::Minute, 2),
            's' => digits(Part::Second, 2),
            'S' => Step::Fraction(count),
            'z' => Step::Offset("UTC"),
            'X' => Step::Offset("Z"),
            'x' if count != 2 => Step::Offset(if count == 1 { "+00" } else { "+00:00" }),
            'Z' | 'x' => Step::Offset("+0000"),
            'G' => Step::Era,
            _ if c.is_ascii_alphabetic() => {
                return Err(format!("has the letter {c}, which is not known; quote it if it is text, as in 'T'"));
            }
            _ => Step::Literal(c),
        };
        levels.last_mut().ok_or("has a ] with no [")?.push(step);
    }
    let (Some(steps), true) = (levels.pop(), levels.is_empty() && !is_quoted) else {
        return Err("has an unclosed [ or quote".into());
    };
    if letters.contains(['h', 'K']) && !letters.contains('a') {
        return Err("has an hour of 1 to 12 and no a for AM or PM; write HH for 0 to 23".into());
    }
    let parts = steps.iter().filter_map(|step| match step {
        Step::Digits(part, ..) | Step::Name(part, ..) => Some(*part),
        _ => None,
    });
    let parts: Vec<_> = parts.collect();
    let is_slip = (1..parts.len()).any(|n| parts[..n].contains(&parts[n]))
        || (letters.contains('S') && !letters.contains('s'))
        || (letters.contains('M') && letters.contains(['H', 'h']) && !letters.contains(['d', 'D']));
    if is_slip {
        return Err(
            "has a field twice or out of place; MM is the month, mm the minute, ss the second and SSS its fraction"
                .into(),
        );
    }
    Ok(steps)
}

/// Digits that touch other digits are as many as the mask shows. Elsewhere, leading zeros are optional.
pub(super) fn settle_widths(steps: &mut [Step]) {
    let is_digits: Vec<bool> = steps.iter().map(|step| matches!(step, Step::Digits(..) | Step::Fraction(_))).collect();
    for (n, step) in steps.iter_mut().enumerate() {
        let (follows, precedes) = (n > 0 && is_digits[n - 1], is_digits.get(n + 1) == Some(&true));
        match step {
            Step::Digits(Part::Year | Part::ShortYear, ..) => {}
            Step::Digits(_, least, most) if precedes => *most = *least,
            Step::Digits(_, least, _) if !follows => *least = 1,
            Step::Fraction(most) if !precedes => *most = 12,
            Step::Optional(steps) => settle_widths(steps),
            _ => {}
        }
    }
}

fn month_names(locale: Locale, is_long: bool) -> Step {
    let alone = locale_match!(locale => LC_TIME::ALT_MON).unwrap_or_default();
    let september: &[&str] = &["", "", "", "", "", "", "", "", "sept"];
    names(
        Part::Month,
        &[locale_match!(locale => LC_TIME::MON), locale_match!(locale => LC_TIME::ABMON), alone, september],
        |n| n + 1,
        usize::from(!is_long),
    )
}

/// `written` is the number of the list whose names are written.
fn names(part: Part, lists: &[&'static [&'static str]], number: fn(i32) -> i32, written: usize) -> Step {
    let numbered =
        lists.iter().flat_map(|list| list.iter().zip(0..)).map(|(name, n)| (name.trim().to_lowercase(), number(n)));
    let mut names: Vec<_> =
        numbered.flat_map(|(name, n)| [(name.trim_end_matches('.').to_owned(), n), (name, n)]).collect();
    names.retain(|(name, _)| !name.is_empty());
    names.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    Step::Name(part, names, lists[written])
}

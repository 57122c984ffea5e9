package io.ringroute.sql.generated;

import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A column's type, with extreme values and values that a careless comparison takes for one.
 *
 * @param identifying whether it may be part of a primary key
 */
record ColumnType(String sql, boolean identifying, List<String> values) {

    /** A type and its values on each line. A star marks an identifying type, and a $word stands for a random value. */
    private static final String EVERYWHERE = """
*bigint | 9007199254740992 | 9007199254740993 | 9223372036854775807 | 9223372036854775806 | -9223372036854775807 | 0
*smallint | -32768 | 32767 | 0 | 1
*decimal(50, 25) | 1.0000000000000000000000001 | 1.0000000000000000000000002 | 1 | $decimal
*double precision | 0.30000000000000004e0 | 0.3e0 | 1.7976931348623157e308 | 2.2250738585072014e-308 | $double
*varchar(30) | '' | ' ' | '1e3' | '1000' | 'NULL' | $text
*char(12) | '' | 'a' | ' a' | $text
*date | '0001-01-01' | '1582-10-10' | '9999-12-31' | '2024-02-29'
*time(6) | '23:59:59.999999' | '23:59:59.999998' | '00:00:00'
*timestamp(6) | '2024-10-27 02:30:00.000001' | '2024-10-27 02:30:00' | '2024-03-31 02:30:00' | '1970-01-02 00:00:00'
*boolean | true | false
int default 7 | default | -2147483648
""";

    private static final String POSTGRES = """
*numeric | 'NaN' | 'Infinity' | 1.0 | 1.00 | 1e-200 | $decimal
*real | 'NaN' | '-Infinity' | '-0' | '0' | 1.4e-45 | $float
*text | repeat($text, 9) | '{"a",NULL}' | $text
*bytea | '' | decode('$hex', 'hex')
*timestamptz | 'infinity' | '0044-03-15 BC' | '294276-12-31 23:59:59.999999+00' | '1883-11-18 12:00:00-04:56:02'
*timetz | '24:00:00+15:59' | '12:00:00+00' | '13:00:00+01'
*interval | '1 day' | '24 hours' | '-1 year +2 days -0.000001 s' | '178000000 years'
*uuid | md5($text)::uuid
*bit(3) | B'010' | B'011' | B'000'
*bit varying | B'' | B'010' | B'0100'
*inet | '10.0.0.1' | '10.0.0.1/8' | '::ffff:10.0.0.1'
*money | -92233720368547758.08 | 0.01 | 1234.5
*mood | 'sad' | 'a,b' | '' | 'NULL'
*positive | 1 | 9007199254740993 | 9007199254740992
*code | 'a' | 'a ' | 'A'
*text[] | '{}' | array[$text, null] | '[0:1][1:2]={{NULL,"NULL"},{"a,b",""}}'
*char(3)[] | '{a}' | '{"a "," a"}' | '{}'
*pair | row(null, null) | row(1, null) | row(1, $text)
*numrange | 'empty' | '(,)' | '[1.0,2.00)' | '[1,2]'
*jsonb | 'null' | '[1.50]' | '[1.5]' | to_jsonb($text::text) | to_jsonb($double)
*"char" | 'a' | '' | '\\377'
*macaddr | '08:00:2b:01:02:03' | 'ff:ff:ff:ff:ff:ff'
*padded | 'a' | 'b  '
*bpchar | 'a' | 'a  ' | $text
json | 'null' | '{"b": 1,  "b": 1.0}' | '"\\u0000"'
point | point($double, $double)
box[] | array[box '(1,1),(0,0)', box '(2,2),(0,0)']
float8[] | array[$double, 'NaN', '-0']::float8[]
pair[] | array[row(1, $text)::pair, null]
tsvector | '' | to_tsvector('simple', $text)
tsquery | 'a & (b|c)' | 'a <-> !b:*'
text collate "C" | repeat(md5($text), 3000) | $text
bigserial | default
bigint generated always as identity | default
""";

    private static final String MYSQL = """
*bigint unsigned | 18446744073709551615 | 18446744073709551614 | 0
*int(8) zerofill | 10 | 8 | 0
*tinyint(1) | 2 | 1 | -128
*decimal(65, 0) | 99999999999999999999999999999999999999999999999999999999999999999 | 99999999999999999999999999999999999999999999999999999999999999998 | 0
*float | 16777215 | 0.1 | 0.10000001 | 3.4028234e38 | $float
*float(7, 3) | 0.101 | 0.102 | -9999.999
*double(20, 5) | 0.10001 | 123456789012345.12345 | -1
*bit(64) | 18446744073709551615 | 18446744073709551614 | 0 | 49
*bit(1) | 0 | 1
*binary(6) | x'' | x'$hex'
*varbinary(6) | x'' | x'00' | x'20' | x'$hex'
*datetime(6) | '1000-01-01 00:00:00' | '9999-12-31 23:59:59.999999' | '2024-03-31 02:30:00.000001'
*time(1) | '-838:59:58.5' | '-00:00:00.1' | '838:59:59'
*year | 0 | 1901 | 2000 | 2155
*enum('2', '1', '', 'a''b') | '1' | '2' | '' | 'a''b'
*set('2', '1') | '' | '1' | '2' | '2,1'
*varchar(5) character set latin1 | '\u00e9' | 'E' | 'e ' | '?' | _latin1 x'81'
*varchar(12) character set utf16 | 'a' | $text
*varchar(5) character set utf8mb3 | '\u20ac' | 'a' | '?'
*varchar(12) collate utf8mb4_general_ci | 'a' | 'A ' | $text
*varchar(5) character set cp932 | _cp932 x'ed40' | _cp932 x'fa5c' | _cp932 x'815f' | 'a'
*varchar(5) character set cp1250 | _cp1250 x'81' | '?' | 'a'
mediumtext | repeat($text, 9000) | $text
mediumblob | repeat(x'$hex', 20000) | x''
json | 'null' | '{"b": 1,  "a": 1.0}' | json_array($double, $decimal, $text) | json_object($text, json_array())
point | point($double, 1) | st_geomfromtext('point(1 2)', 4326)
timestamp(6) null default current_timestamp(6) on update current_timestamp(6) | default | '2038-01-19 03:14:07'
int invisible | 1 | 2
""";

    private static final String MARIADB = """
*uuid | '123e4567-e89b-12d3-a456-426614174000' | '123e4567-e89b-42d3-a456-426614174000' | '00000000-0000-0000-0000-000000000000'
*inet6 | '::1' | '::' | '::ffff:10.0.0.1'
*date | '0000-00-00' | '2024-00-00' | '2024-01-00'
text compressed | repeat($text, 500)
""";

    private static final String H2 = """
*decfloat | 'NaN' | '-Infinity' | 1e-200 | $decimal
*real | 'NaN' | 'Infinity' | 1.4e-45 | $float
*binary(6) | x'' | x'$hex'
*varbinary(6) | x'' | x'00' | x'$hex'
*timestamp(9) with time zone | '2024-10-27 02:30:00.123456789+05:45' | '2024-10-26 20:45:00.123456789+00' | '-0044-03-15 00:00:00-18:00'
*time(9) with time zone | '23:59:59.999999999+18' | '12:00:00+00' | '13:00:00+01'
*interval day to second(9) | interval '-1 02:03:04.000000005' day to second | interval '0' day
*interval year to month | interval '-0-1' year to month | interval '99-11' year to month
*uuid | '00000000-0000-0000-0000-000000000000' | 'ffffffff-ffff-ffff-ffff-ffffffffffff'
*enum('2', '1', 'a''b') | '1' | '2' | 'a''b'
*varchar_ignorecase(30) | 'a' | 'A' | $text
*varchar(30) array | array[] | array[$text, null]
double precision array array | array[array[$double, null], array[]]
clob | repeat($text, 9000) | ''
blob | x'' | x'$hex'
json | json 'null' | json '{"b":1,"b":1.50}' | json_array($text)
json array | array[json '1', json '"a"', null]
geometry | 'SRID=4326;POINT Z (1 2 0.30000000000000004)' | 'POINT EMPTY'
int invisible | 1 | 2
int on update 5 | 1 | 2
""";

    static final String POSTGRES_TYPES = """
create type mood as enum ('sad', 'a,b', '', 'NULL');
create type pair as (a int, b text);
create domain positive as bigint check (value > 0);
create domain padded as bpchar;
create domain code as varchar(3);
create type plan as enum ('FREE', 'TEAM', 'BUSINESS', 'LEGACY', 'TRIAL', 'OEM')""";

    private static final Pattern RANDOM = Pattern.compile("\\$[a-z]+");
    private static final List<String> CHARACTERS = List.of(
            "a",
            "A",
            "1",
            " ",
            "'",
            "\"",
            "\\",
            "?",
            "%",
            ",",
            "{",
            ")",
            "\n",
            "\t",
            "\u00e9",
            "\u0301",
            "\uD83D\uDE00");

    static List<ColumnType> of(String product) {
        String own = switch (product) {
            case "postgres" -> POSTGRES;
            case "mariadb" -> MYSQL + MARIADB;
            case "mysql" -> MYSQL;
            default -> H2;
        };
        return (EVERYWHERE + own)
                .lines()
                .map(line -> List.of(line.split(" \\| ")))
                .map(cells -> new ColumnType(
                        cells.get(0).replace("*", ""), cells.get(0).startsWith("*"), cells.subList(1, cells.size())))
                .toList();
    }

    /** For a column that the generator fills by other means. */
    static ColumnType named(String sql) {
        return new ColumnType(sql, true, List.of());
    }

    boolean takesNull() {
        return !sql.matches("bigserial|.* identity");
    }

    String value(Dice dice, String product) {
        return RANDOM.matcher(dice.pick(values))
                .replaceAll(word -> Matcher.quoteReplacement(random(word.group(), dice, product)));
    }

    private static String random(String kind, Dice dice, String product) {
        return switch (kind) {
            case "$double" -> "%.17e".formatted(dice.random().nextGaussian() * Math.pow(10, dice.between(-40, 40)));
            case "$float" -> "%.8e".formatted(dice.random().nextGaussian() * Math.pow(10, dice.between(-20, 20)));
            case "$decimal" -> (dice.random().nextLong() >> dice.between(0, 63)) + "." + dice.between(0, 1_000_000_000);
            case "$hex" -> HexFormat.of().toHexDigits(dice.random().nextLong(), 2 * dice.between(1, 6));
            default -> {
                String text = String.join("", dice.several(1, 6, i -> dice.pick(CHARACTERS)))
                        .replace("'", "''");
                yield "'" + (product.startsWith("m") ? text.replace("\\", "\\\\") : text) + "'";
            }
        };
    }
}

package io.ringroute.sql.generated;

import jakarta.persistence.AttributeConverter;
import jakarta.persistence.EnumeratedValue;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * One way to store a part of a key.
 *
 * @param annotations those of the entity's field, in which COLUMN stands for its name
 * @param columns the column types that can hold it
 */
record KeyMapping(String annotations, List<?> values, List<String> columns) {

    private static final List<String> TEXTS = List.of(
            "acme",
            "Acme",
            "acme ",
            " acme",
            "7",
            "007",
            "7.0",
            "NULL",
            "o'neil",
            "a\\b",
            "a%",
            "?",
            "{a,\"b\"}",
            "\u00e9",
            "e\u0301",
            "\uD83D\uDE00",
            "\uD83D\uDE01");
    private static final List<String> LATIN = List.of("acme", "Acme", "\u00e9", "\u00c9", "e", "?", "a\\b", "7", "007");
    private static final List<Long> LONGS = List.of(
            0L,
            -1L,
            7L,
            1L << 53,
            (1L << 53) + 1,
            Long.MAX_VALUE,
            Long.MAX_VALUE - 1,
            Long.MIN_VALUE,
            Long.MIN_VALUE + 1);
    private static final List<UUID> UUIDS = Stream.of(
                    0L, 1L, 0xffff_ffff_ffff_4fffL, 0x2000L, 0x5c27_4000L, Long.MIN_VALUE)
            .flatMap(bits -> Stream.of(new UUID(bits, 0), new UUID(bits, Long.MIN_VALUE + 0x20)))
            .toList();
    private static final List<LocalDate> DATES = Stream.of(
                    "1000-01-01", "1582-10-04", "1899-12-31", "1969-12-31", "1970-01-01", "2024-02-29", "9999-12-31")
            .map(LocalDate::parse)
            .toList();

    enum Plan {
        FREE,
        TEAM,
        BUSINESS,
        LEGACY,
        TRIAL,
        OEM
    }

    enum Region {
        NORTH(5),
        SOUTH(-1),
        EAST(0),
        WEST(1),
        CENTRE(300);

        @EnumeratedValue
        final int code;

        Region(int code) {
            this.code = code;
        }
    }

    public static class Prefixed implements AttributeConverter<String, String> {
        @Override
        public String convertToDatabaseColumn(String key) {
            return "org:" + key;
        }

        @Override
        public String convertToEntityAttribute(String stored) {
            return stored.substring(4);
        }
    }

    public static class Encoded implements AttributeConverter<String, byte[]> {
        @Override
        public byte[] convertToDatabaseColumn(String key) {
            return key.getBytes(StandardCharsets.UTF_16BE);
        }

        @Override
        public String convertToEntityAttribute(byte[] stored) {
            return new String(stored, StandardCharsets.UTF_16BE);
        }
    }

    /** Each stored value is also some other key. */
    public static class Inverted implements AttributeConverter<Long, Long> {
        @Override
        public Long convertToDatabaseColumn(Long key) {
            return ~key;
        }

        @Override
        public Long convertToEntityAttribute(Long stored) {
            return ~stored;
        }
    }

    public static class FirstDay implements AttributeConverter<YearMonth, LocalDate> {
        @Override
        public LocalDate convertToDatabaseColumn(YearMonth key) {
            return key.atDay(1);
        }

        @Override
        public YearMonth convertToEntityAttribute(LocalDate stored) {
            return YearMonth.from(stored);
        }
    }

    static List<KeyMapping> of(String product) {
        boolean postgres = product.equals("postgres");
        boolean mysql = product.startsWith("m");
        String bytes = postgres ? "bytea" : "varbinary(40)";
        // H2 stores another day for a java.sql.Date of the Julian calendar, and a move refuses such a key.
        List<LocalDate> dates = product.equals("h2") ? DATES.subList(2, DATES.size()) : DATES;
        List<Plan> plans = List.of(Plan.values());
        List<KeyMapping> all = new ArrayList<>(List.of(
                mapping("", TEXTS, "varchar(20)", postgres ? "text" : "varchar(40)"),
                mapping("", LONGS, "bigint", "decimal(19, 0)", "decimal(22, 2)"),
                mapping("", List.of(0, 1, -1, 7, 8, Integer.MIN_VALUE, Integer.MAX_VALUE), "int", "bigint"),
                mapping(
                        "",
                        LONGS.stream()
                                .map(number -> BigInteger.TEN.pow(30).add(BigInteger.valueOf(number)))
                                .toList(),
                        "decimal(38, 0)"),
                mapping("", UUIDS, product.equals("mysql") ? "binary(16)" : "uuid"),
                mapping("@JdbcTypeCode(SqlTypes.VARCHAR)", UUIDS, "char(36)", "varchar(36)"),
                mapping("@JdbcTypeCode(SqlTypes.BINARY)", UUIDS, postgres ? "bytea" : "binary(16)"),
                mapping("@JdbcTypeCode(SqlTypes.VARCHAR)", LONGS, "varchar(20)"),
                mapping("", dates, "date"),
                mapping("", plans, "smallint", postgres ? "int" : "tinyint"),
                mapping("", List.of(Region.values()), "smallint"),
                mapping("@Enumerated(EnumType.STRING)", plans, "varchar(20)"),
                mapping(
                        "@Enumerated(EnumType.STRING)" + (postgres ? " @JdbcTypeCode(SqlTypes.NAMED_ENUM)" : ""),
                        plans,
                        postgres ? "plan" : "enum('BUSINESS', 'FREE', 'LEGACY', 'OEM', 'TEAM', 'TRIAL')"),
                mapping("@Convert(converter = KeyMapping.Prefixed.class)", TEXTS, "varchar(30)"),
                mapping("@Convert(converter = KeyMapping.Encoded.class)", TEXTS, bytes),
                mapping("@Convert(converter = KeyMapping.Inverted.class)", LONGS, "bigint"),
                mapping(
                        "@Convert(converter = KeyMapping.FirstDay.class)",
                        dates.stream().map(YearMonth::from).toList(),
                        "date"),
                mapping(
                        "@ColumnTransformer(write = \"%s\", read = \"substring(COLUMN, 2)\")"
                                .formatted(mysql ? "concat('x', ?)" : "'x' || ?"),
                        TEXTS,
                        "varchar(30)"),
                mapping(
                        "@ColumnTransformer(write = \"? + 3000000000\", read = \"COLUMN - 3000000000\")",
                        LONGS.subList(0, 5),
                        "bigint")));
        if (mysql) {
            all.add(mapping(
                    "",
                    LATIN,
                    product.equals("mysql")
                            ? "varbinary(20)"
                            : "varchar(20) character set latin1 collate latin1_nopad_bin"));
            all.add(mapping("", LONGS.stream().filter(number -> number >= 0).toList(), "bigint unsigned"));
        }
        return all;
    }

    private static KeyMapping mapping(String annotations, List<?> values, String... columns) {
        return new KeyMapping(annotations, values, List.of(columns));
    }

    String field(String name, int order) {
        return "@PartitionKey(order = %d) %s public %s %s;"
                .formatted(
                        order,
                        annotations.replace("COLUMN", name),
                        values.get(0).getClass().getCanonicalName(),
                        name);
    }
}

package io.ringroute.sql.moving.converted;

import io.ringroute.PartitionKey;
import jakarta.persistence.AttributeConverter;
import jakarta.persistence.Convert;
import jakarta.persistence.Converter;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.EnumeratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.MappedSuperclass;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.LocalDate;
import java.time.Month;
import java.time.YearMonth;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.hibernate.annotations.ColumnTransformer;
import org.hibernate.annotations.JdbcTypeCode;
import org.hibernate.annotations.Type;
import org.hibernate.type.SqlTypes;
import org.hibernate.type.descriptor.WrapperOptions;
import org.hibernate.usertype.UserType;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** An entity for each way in which JPA can store a key as something other than its text. */
@EnableAutoConfiguration
public class Converted {

    /** An entity, and the key that it has for each number from 0 to 11. */
    public record Kind(Supplier<Row> blank, IntFunction<Object> key) {

        public String entity() {
            return blank.get().getClass().getSimpleName();
        }

        public Row row(int number) {
            Row row = blank.get();
            new DirectFieldAccessor(row).setPropertyValue("tenant", key.apply(number));
            return row;
        }
    }

    public static final int KEYS = 12;
    public static final List<Kind> KINDS = List.of(
            new Kind(Prefixed::new, number -> "t" + number),
            new Kind(Shouted::new, number -> "t" + number),
            new Kind(Numbered::new, number -> "t" + number),
            new Kind(Monthly::new, number -> YearMonth.of(2026, number + 1)),
            new Kind(Coded::new, number -> Region.valueOf(Character.toString('A' + number))),
            new Kind(Ordinal::new, number -> Month.of(number + 1)),
            new Kind(Named::new, number -> Month.of(number + 1)),
            new Kind(Transformed::new, number -> "t" + number),
            new Kind(Shifted::new, number -> (1L << 60) + number),
            new Kind(Reversed::new, number -> "t" + number),
            new Kind(UuidText::new, number -> new UUID(-number, number)),
            new Kind(UuidBytes::new, number -> new UUID(-number, number)),
            new Kind(Daily::new, number -> LocalDate.of(2026, 3, number + 20)));

    @MappedSuperclass
    public abstract static class Row {
        @Id
        public UUID id = UUID.randomUUID();

        public int amount;
    }

    public enum Region {
        A,
        B,
        C,
        D,
        E,
        F,
        G,
        H,
        I,
        J,
        K,
        L;

        @EnumeratedValue
        final int code = 7 * name().charAt(0);
    }

    public static class Prefix implements AttributeConverter<String, String> {
        @Override
        public String convertToDatabaseColumn(String key) {
            return key == null ? null : "org:" + key;
        }

        @Override
        public String convertToEntityAttribute(String stored) {
            return stored == null ? null : stored.substring("org:".length());
        }
    }

    public static class UpperCase implements AttributeConverter<String, String> {
        @Override
        public String convertToDatabaseColumn(String key) {
            return key == null ? null : key.toUpperCase(Locale.ROOT);
        }

        @Override
        public String convertToEntityAttribute(String stored) {
            return stored == null ? null : stored.toLowerCase(Locale.ROOT);
        }
    }

    public static class Digits implements AttributeConverter<String, Integer> {
        @Override
        public Integer convertToDatabaseColumn(String key) {
            return key == null ? null : Integer.valueOf(key.substring(1));
        }

        @Override
        public String convertToEntityAttribute(Integer stored) {
            return stored == null ? null : "t" + stored;
        }
    }

    @Converter(autoApply = true)
    public static class FirstDay implements AttributeConverter<YearMonth, LocalDate> {
        @Override
        public LocalDate convertToDatabaseColumn(YearMonth key) {
            return key == null ? null : key.atDay(1);
        }

        @Override
        public YearMonth convertToEntityAttribute(LocalDate stored) {
            return stored == null ? null : YearMonth.from(stored);
        }
    }

    public static class Backwards implements UserType<String> {
        @Override
        public int getSqlType() {
            return Types.VARCHAR;
        }

        @Override
        public Class<String> returnedClass() {
            return String.class;
        }

        @Override
        public String nullSafeGet(ResultSet row, int position, WrapperOptions options) throws SQLException {
            return reverse(row.getString(position));
        }

        @Override
        public void nullSafeSet(PreparedStatement statement, String key, int position, WrapperOptions options)
                throws SQLException {
            statement.setString(position, reverse(key));
        }

        @Override
        public String deepCopy(String key) {
            return key;
        }

        @Override
        public boolean isMutable() {
            return false;
        }

        private static String reverse(String text) {
            return text == null ? null : new StringBuilder(text).reverse().toString();
        }
    }

    @Entity(name = "Prefixed")
    public static class Prefixed extends Row {
        @PartitionKey
        @Convert(converter = Prefix.class)
        String tenant;
    }

    @Entity(name = "Shouted")
    public static class Shouted extends Row {
        @PartitionKey
        @Convert(converter = UpperCase.class)
        String tenant;
    }

    @Entity(name = "Numbered")
    public static class Numbered extends Row {
        @PartitionKey
        @Convert(converter = Digits.class)
        String tenant;
    }

    @Entity(name = "Monthly")
    public static class Monthly extends Row {
        @PartitionKey
        YearMonth tenant;
    }

    @Entity(name = "Coded")
    public static class Coded extends Row {
        @PartitionKey
        Region tenant;
    }

    @Entity(name = "Ordinal")
    public static class Ordinal extends Row {
        @PartitionKey
        Month tenant;
    }

    @Entity(name = "Named")
    public static class Named extends Row {
        @PartitionKey
        @Enumerated(EnumType.STRING)
        Month tenant;
    }

    @Entity(name = "Transformed")
    public static class Transformed extends Row {
        @PartitionKey
        @ColumnTransformer(read = "substring(tenant, 3)", write = "concat('x-', ?)")
        String tenant;
    }

    @Entity(name = "Shifted")
    public static class Shifted extends Row {
        @PartitionKey
        @ColumnTransformer(read = "tenant - 5000000000", write = "? + 5000000000")
        Long tenant;
    }

    @Entity(name = "Reversed")
    public static class Reversed extends Row {
        @PartitionKey
        @Type(Backwards.class)
        String tenant;
    }

    @Entity(name = "UuidText")
    public static class UuidText extends Row {
        @PartitionKey
        @JdbcTypeCode(SqlTypes.CHAR)
        UUID tenant;
    }

    @Entity(name = "UuidBytes")
    public static class UuidBytes extends Row {
        @PartitionKey
        @JdbcTypeCode(SqlTypes.BINARY)
        UUID tenant;
    }

    @Entity(name = "Daily")
    public static class Daily extends Row {
        @PartitionKey
        LocalDate tenant;
    }
}

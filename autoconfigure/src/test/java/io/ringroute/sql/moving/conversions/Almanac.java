package io.ringroute.sql.moving.conversions;

import io.ringroute.PartitionKey;
import java.sql.JDBCType;
import java.time.LocalDate;
import java.time.Month;
import java.util.List;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.core.convert.converter.Converter;
import org.springframework.data.annotation.Id;
import org.springframework.data.convert.ReadingConverter;
import org.springframework.data.convert.WritingConverter;
import org.springframework.data.jdbc.core.mapping.JdbcValue;
import org.springframework.data.jdbc.repository.config.AbstractJdbcConfiguration;
import org.springframework.data.relational.core.mapping.Table;

/** A Spring Data JDBC application whose key is stored through conversions of its own. */
@EnableAutoConfiguration
public class Almanac extends AbstractJdbcConfiguration {

    @Table
    public record Harvest(
            @Id String id,
            @PartitionKey(order = 1) Month season,
            @PartitionKey(order = 2) LocalDate sown) {}

    @WritingConverter
    static class ToNumber implements Converter<Month, JdbcValue> {
        @Override
        public JdbcValue convert(Month month) {
            return JdbcValue.of(month.getValue(), JDBCType.INTEGER);
        }
    }

    @ReadingConverter
    static class FromNumber implements Converter<Integer, Month> {
        @Override
        public Month convert(Integer number) {
            return Month.of(number);
        }
    }

    @Override
    protected List<?> userConverters() {
        return List.of(new ToNumber(), new FromNumber());
    }
}

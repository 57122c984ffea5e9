package io.ringroute.readings;

import io.ringroute.PartitionKey;
import jakarta.persistence.AttributeConverter;
import jakarta.persistence.Convert;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.hibernate.annotations.JdbcTypeCode;
import org.hibernate.type.SqlTypes;

@Entity
public class Reading {

    /** Stores a number in such a way that a sum of the stored values means nothing in Java. */
    public static class Offset implements AttributeConverter<Integer, Integer> {
        @Override
        public Integer convertToDatabaseColumn(Integer value) {
            return value == null ? null : value + 273;
        }

        @Override
        public Integer convertToEntityAttribute(Integer stored) {
            return stored == null ? null : stored - 273;
        }
    }

    @Id
    String id;

    @PartitionKey
    String tenant;

    String label;
    String code;
    Float level;
    BigDecimal price;
    Long nanos;
    UUID serial;

    @JdbcTypeCode(SqlTypes.VARCHAR)
    Integer floor;

    @Convert(converter = Offset.class)
    Integer heat;

    @ElementCollection
    List<String> tags = new ArrayList<>();

    List<String> tags() {
        return tags;
    }
}

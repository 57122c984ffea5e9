package io.ringroute.rebalance.mongokeys;

import io.ringroute.PartitionKey;
import java.math.BigInteger;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import org.bson.types.ObjectId;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.convert.ValueConverter;
import org.springframework.data.mongodb.core.convert.MongoConversionContext;
import org.springframework.data.mongodb.core.convert.MongoValueConverter;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.data.mongodb.core.mapping.Field;
import org.springframework.data.mongodb.core.mapping.FieldType;

/** An application with an entity for each way to store a key. Each entity is made from its key's parts. */
@EnableAutoConfiguration
class Mappings {

    enum Tier {
        FREE,
        PAID,
        GOLD,
        STAFF,
        TRIAL
    }

    @Document
    record Text(@PartitionKey String key) {}

    @Document
    record TextAsObjectId(
            @PartitionKey @Field(targetType = FieldType.OBJECT_ID)
            String key) {}

    @Document
    record Uuid(@PartitionKey UUID key) {}

    @Document
    record UuidAsText(
            @PartitionKey @Field(targetType = FieldType.STRING)
            UUID key) {}

    @Document
    record Whole(@PartitionKey @Field("k") Long key) {}

    @Document
    record WholeAsText(
            @PartitionKey @Field(targetType = FieldType.STRING)
            Long key) {}

    @Document
    record Huge(
            @PartitionKey @Field(targetType = FieldType.DECIMAL128)
            BigInteger key) {}

    @Document
    record Named(@PartitionKey Tier key) {}

    @Document
    record Coded(
            @PartitionKey @ValueConverter(Ordinal.class) Tier key) {}

    @Document
    record Day(@PartitionKey LocalDate key) {}

    @Document
    record Oid(@PartitionKey ObjectId key) {}

    @Document
    record Pair(
            @PartitionKey(order = 1) String key,

            @PartitionKey(order = 2) @ValueConverter(Ordinal.class)
            Tier tier) {}

    @SuppressWarnings("EnumOrdinal") // A key stored as its ordinal is the mapping under test.
    static class Ordinal implements MongoValueConverter<Tier, Integer> {
        @Override
        public Tier read(Integer stored, MongoConversionContext context) {
            return Tier.values()[stored];
        }

        @Override
        public Integer write(Tier tier, MongoConversionContext context) {
            return tier.ordinal();
        }
    }

    static final List<String> TEXTS = List.of(
            "a",
            "A",
            "á",
            "a ",
            "",
            "7",
            "007",
            "$a",
            "a.*",
            "a\u0000b",
            "a\u001Fb",
            "\u001F",
            "a\uD800",
            "a\uDC00",
            "\uDC00\uD800",
            "a\uFFFD",
            "a?",
            "\uD83D\uDE00",
            "k".repeat(2048),
            "0102030405060708090a0b0c",
            "0102030405060708090A0B0C",
            "2020-02-03",
            "GOLD");

    static List<Record> entities(Random random) {
        List<Record> all = new ArrayList<>();
        TEXTS.forEach(text -> all.add(new Text(text)));
        for (long number : new long[] {0, 7, -1, (1L << 53) + 1, Long.MIN_VALUE, Long.MAX_VALUE, random.nextLong()}) {
            UUID uuid = new UUID(number, random.nextLong());
            ObjectId id = new ObjectId("%024x".formatted(number));
            all.addAll(List.of(
                    new Whole(number),
                    new WholeAsText(number),
                    new Huge(BigInteger.valueOf(number).multiply(BigInteger.TEN.pow(12))),
                    new Uuid(uuid),
                    new UuidAsText(uuid),
                    new Oid(id),
                    new TextAsObjectId(id.toHexString()),
                    new Day(LocalDate.ofEpochDay(number % 5_000_000))));
        }
        for (Tier tier : Tier.values()) {
            all.addAll(List.of(new Named(tier), new Coded(tier), new Pair("a", tier), new Pair("A\uD800", tier)));
        }
        return all;
    }
}

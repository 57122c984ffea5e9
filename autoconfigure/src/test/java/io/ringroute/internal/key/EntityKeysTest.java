package io.ringroute.internal.key;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.RoutingException;
import io.ringroute.SplitKey;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.bson.types.ObjectId;
import org.junit.jupiter.api.Test;

class EntityKeysTest {

    private final EntityKeys keys = new EntityKeys();

    enum Region {
        EU {
            @Override
            public String toString() {
                return "Europe";
            }
        }
    }

    @Test
    void keyTextIsAFormat() {
        assertThat(Stream.of(42, 42L, (short) 42, (byte) 42, BigInteger.valueOf(42), "42")
                        .map(KeyText::of))
                .containsOnly("42");
        assertThat(Stream.of(
                                -1,
                                UUID.fromString("0A000000-0000-0000-0000-00000000000B"),
                                Region.EU,
                                new ObjectId("0102030405060708090A0B0C"),
                                LocalDate.of(2026, 1, 2),
                                YearMonth.of(2026, 1),
                                " Acme ",
                                List.of("eu", 7))
                        .map(KeyText::of))
                .containsExactly(
                        "-1",
                        "0a000000-0000-0000-0000-00000000000b",
                        "EU",
                        "0102030405060708090a0b0c",
                        "2026-01-02",
                        "2026-01",
                        " Acme ",
                        "eu\u001f7");
    }

    @Test
    void refusesWhatIsNoKey() {
        for (Object bad : Arrays.asList(
                null, 1.0, 'c', List.of(), List.of(1, 2, 3, 4), List.of("a\u001fb", "c"), "é".repeat(1025))) {
            assertThatThrownBy(() -> Key.of(bad)).isInstanceOf(RoutingException.class);
        }
        assertThat(Key.of("é".repeat(1024)).text()).hasSize(1024);
    }

    record Sale(
            @PartitionKey(order = 2) String category,
            @PartitionKey(order = 1) Region region) {}

    record Daily(Place place, @PartitionKey(order = 1) LocalDate day) {}

    record Place(@PartitionKey String region) {}

    record Shipment(@PartitionKey String tenant, Place copy) {}

    static class Owned<K> {
        @PartitionKey
        K owner;
    }

    static class Device extends Owned<Long> {}

    static class ByGetter {
        @PartitionKey
        public String getTenant() {
            return "t";
        }
    }

    @Test
    void findsCompositeNestedAndInheritedKeys() {
        assertThat(keys.of(Sale.class).recordKeyOf(new Sale("toys", Region.EU)).key())
                .isEqualTo("EU\u001ftoys");
        assertThat(keys.of(Daily.class)
                        .recordKeyOf(new Daily(new Place("eu"), LocalDate.of(2026, 1, 2)))
                        .key())
                .isEqualTo("eu\u001f2026-01-02");
        assertThat(keys.of(Shipment.class).parts())
                .extracting(KeyProperty::path)
                .containsExactly("tenant");
        assertThat(keys.of(Device.class).parts()).extracting(KeyProperty::type).containsExactly(KeyType.INTEGER);
        assertThat(keys.of(ByGetter.class).valueOf(new ByGetter())).isEqualTo("t");
        assertThatThrownBy(() -> keys.of(Daily.class).valueOf(new Daily(null, null)))
                .hasMessageContainingAll("Daily", "place.region");
    }

    /** What Kotlin makes of {@code class Ticket(@PartitionKey val tenant: String)}. */
    static class Ticket {
        final String tenant;

        Ticket(@PartitionKey String tenant) {
            this.tenant = tenant;
        }
    }

    static class Renamed {
        final String tenant;

        Renamed(@PartitionKey String owner) {
            this.tenant = owner;
        }
    }

    @Test
    void aKeyOnAConstructorParameterIsNeverOverlooked() {
        assertThat(keys.of(Ticket.class).valueOf(new Ticket("t"))).isEqualTo("t");
        assertThatThrownBy(() -> keys.of(Renamed.class))
                .isInstanceOf(SetupException.class)
                .hasMessageContainingAll("constructor", "owner");
    }

    record Fraction(@PartitionKey double key) {}

    record Unranked(@PartitionKey String a, @PartitionKey String b) {}

    record OnlySplit(@SplitKey String url) {}

    static class WrongImport {
        @org.hibernate.annotations.PartitionKey
        String tenant;
    }

    @Test
    void namesEachWrongDeclaration() {
        Map.of(
                        Fraction.class,
                        "unsupported type double",
                        Unranked.class,
                        "own order",
                        OnlySplit.class,
                        "no @PartitionKey",
                        WrongImport.class,
                        "org.hibernate.annotations.PartitionKey")
                .forEach((type, words) -> assertThatThrownBy(() -> keys.of(type))
                        .isInstanceOf(SetupException.class)
                        .hasMessageContainingAll(type.getName(), words));
    }
}

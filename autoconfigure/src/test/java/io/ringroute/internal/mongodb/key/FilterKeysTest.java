package io.ringroute.internal.mongodb.key;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.KeyType;
import java.util.List;
import java.util.TimeZone;
import org.bson.BsonDocument;
import org.bson.UuidRepresentation;
import org.junit.jupiter.api.Test;

class FilterKeysTest {

    private static final CollectionKey BY_DAY = CollectionKey.unmapped(
            "days",
            new KeyDefinition(List.of(new KeyDefinition.Field("day", KeyType.DATE)), null),
            true,
            UuidRepresentation.STANDARD);

    @Test
    void aDayThatIsStoredBeforeTheUpperBoundIsWithinIt() {
        TimeZone zone = TimeZone.getDefault();
        TimeZone.setDefault(TimeZone.getTimeZone("Europe/Berlin"));
        try {
            assertThat(before("2026-01-01T00:00:00Z"))
                    .containsExactly(new KeyFilter.Bounds(KeyType.DATE, null, "2026-01-01", true));
            assertThat(before("2025-12-31T23:00:00Z"))
                    .containsExactly(new KeyFilter.Bounds(KeyType.DATE, null, "2026-01-01", false));
        } finally {
            TimeZone.setDefault(zone);
        }
    }

    private static List<KeyFilter.Bounds> before(String instant) {
        return FilterKeys.of(BsonDocument.parse("{day: {$lt: {$date: '" + instant + "'}}}"), BY_DAY, false)
                .terms()
                .get(0)
                .bounds();
    }
}

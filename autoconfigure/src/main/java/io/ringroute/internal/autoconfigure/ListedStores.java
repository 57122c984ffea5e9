package io.ringroute.internal.autoconfigure;

import java.util.Collection;
import java.util.Map;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;

/** Tells conditions what {@code ringroute.shards} lists, before any bean exists. */
record ListedStores(boolean mongodb, boolean jdbc) {

    static ListedStores in(Environment environment) {
        Collection<RingrouteProperties.Shard> shards = Binder.get(environment)
                .bind("ringroute.shards", Bindable.mapOf(String.class, RingrouteProperties.Shard.class))
                .orElseGet(Map::of)
                .values();
        return new ListedStores(
                shards.stream().anyMatch(shard -> shard.mongodb() != null),
                shards.stream().anyMatch(shard -> shard.jdbc() != null));
    }

    boolean none() {
        return !mongodb && !jdbc;
    }
}

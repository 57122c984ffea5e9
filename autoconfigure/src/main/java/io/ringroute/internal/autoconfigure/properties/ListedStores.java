package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.topology.ShardAddress;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;

/** Tells conditions what {@code ringroute.shards} lists, before any bean exists. */
public record ListedStores(boolean mongodb, boolean jdbc) {

    public static ListedStores in(Environment environment) {
        Collection<ShardAddress> shards = shards(environment);
        return new ListedStores(
                shards.stream().anyMatch(shard -> shard.mongodb() != null),
                shards.stream().anyMatch(shard -> shard.jdbc() != null));
    }

    public static Set<String> names(Environment environment) {
        return listed(environment).keySet();
    }

    public static Collection<ShardAddress> shards(Environment environment) {
        return listed(environment).values().stream()
                .map(RingrouteProperties.Shard::address)
                .toList();
    }

    private static Map<String, RingrouteProperties.Shard> listed(Environment environment) {
        try {
            return RingrouteProperties.withoutAliases(Binder.get(environment)
                    .bind("ringroute.shards", Bindable.mapOf(String.class, RingrouteProperties.Shard.class))
                    .orElseGet(Map::of));
        } catch (BindException wrong) {
            // Boot's report would print the value, which may be a URL with its password.
            SettingsCheck.run(environment);
            throw wrong;
        }
    }

    public boolean none() {
        return !mongodb && !jdbc;
    }

    @Override
    public String toString() {
        return none() ? "no shards" : "shards of " + (mongodb && jdbc ? "MongoDB and SQL" : jdbc ? "SQL" : "MongoDB");
    }
}

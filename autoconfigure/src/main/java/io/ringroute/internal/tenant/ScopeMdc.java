package io.ringroute.internal.tenant;

import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.routing.Scope;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;

/** Keeps the tenant and the shard of a thread's scope in the logging MDC. */
public final class ScopeMdc implements Consumer<@Nullable Scope> {

    private static final int SLOTS = 1024;

    private record Entries(
            Placement placement,
            String key,
            String tenant,
            @Nullable String shard) {}

    private final Supplier<Topology> topology;
    private final TenantProperties.Mdc names;

    /** Saves hashing the key at each change of scope. Races are harmless, since entries are immutable. */
    private final @Nullable Entries[] recent = new Entries[SLOTS];

    public ScopeMdc(Supplier<Topology> topology, TenantProperties.Mdc names) {
        this.topology = topology;
        this.names = names;
    }

    @Override
    public void accept(@Nullable Scope scope) {
        Entries entries = scope == null || scope.key() == null ? null : entriesOf(scope.key());
        String named = scope == null ? null : scope.shard();
        set(names.tenantName(), entries == null ? null : entries.tenant());
        set(names.shardName(), named != null || entries == null ? named : entries.shard());
    }

    private Entries entriesOf(Key key) {
        Placement placement = topology.get().placement();
        int slot = key.text().hashCode() & (SLOTS - 1);
        Entries entries = recent[slot];
        if (entries == null
                || !entries.placement().equals(placement)
                || !entries.key().equals(key.text())) {
            entries = new Entries(
                    placement, key.text(), KeyText.printable(String.join("+", key.parts())), shardsOf(key, placement));
            recent[slot] = entries;
        }
        return entries;
    }

    private static @Nullable String shardsOf(Key key, Placement placement) {
        try {
            return String.join(",", placement.ownersOf(key.text()));
        } catch (RuntimeException placedNowhere) {
            // A change of scope must not fail half way. The first call that uses the key reports this.
            return null;
        }
    }

    private static void set(String name, @Nullable String value) {
        if (value == null) {
            MDC.remove(name);
        } else {
            MDC.put(name, value);
        }
    }
}

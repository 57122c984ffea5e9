package io.ringroute.internal.catalog;

import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.PatternMatchUtils;

/**
 * Says how each table and collection is distributed. The object mappers and the settings tell the catalog what they
 * know, and the stored topology adds the keys that other instances have recorded. A routed call on an entity needs no
 * look-up here, because its {@link Dataset} carries the answer.
 */
public final class Catalog {

    /**
     * A collection or table, and its entity class.
     *
     * @param type null for a collection that only the configuration describes
     */
    public record Entry(Dataset dataset, @Nullable Class<?> type) {}

    /** One object mapper's entities. Every bean of this type is a source. */
    public interface Source {

        /** Starts the mapper if it is lazy. Each entry has been declared to the catalog and to the keeper on return. */
        List<Entry> entries();
    }

    private record Name(Store store, String name) {}

    private record Setting(Store store, Predicate<String> names, Distribution distribution) {}

    private final Supplier<Topology> topology;
    private final Supplier<Stream<Source>> sources;
    private final List<Setting> settings = new CopyOnWriteArrayList<>();
    private final Map<Name, Distribution> mapped = new ConcurrentHashMap<>();
    private final Set<Dataset> datasets = ConcurrentHashMap.newKeySet();

    private final AtomicLong revision = new AtomicLong();

    /** @param sources asked late, because the mappers are built on routing */
    public Catalog(Supplier<Topology> topology, Supplier<Stream<Source>> sources) {
        this.topology = topology;
        this.sources = sources;
    }

    /** Takes a setting, which overrides the mappings. Of several that match a name, the first counts. */
    public void configure(Store store, Predicate<String> names, Distribution distribution) {
        settings.add(new Setting(store, names, distribution));
    }

    public boolean isConfigured(Store store) {
        return settings.stream().anyMatch(setting -> setting.store() == store);
    }

    /** Takes an entity's own table or collection. */
    public void declare(Dataset dataset) {
        datasets.add(dataset);
        declare(dataset.store(), dataset.name(), dataset.distribution());
    }

    /** Takes any mapped table, such as a join table. HOME gives way, since a mapper says so for want of a reason. */
    public void declare(Store store, String name, Distribution distribution) {
        mapped.merge(new Name(store, name), distribution, (known, told) -> known == Distribution.HOME ? told : known);
        revision.incrementAndGet();
    }

    /** Rises with each table or collection that a mapper declares. */
    public long revision() {
        return revision.get();
    }

    /**
     * Goes by the recorded keys, then the settings, then the mappings.
     *
     * @param name as the mapping writes it, with any schema and quotes
     * @return null if nothing declares the name
     */
    public @Nullable Distribution distributionOf(Store store, String name) {
        if (topology.get().keysOf(store).keySet().stream()
                .anyMatch(keyed -> PatternMatchUtils.simpleMatch(keyed, name))) {
            return Distribution.KEYED;
        }
        for (Setting setting : settings) {
            if (setting.store() == store && setting.names().test(name)) {
                return setting.distribution();
            }
        }
        return mapped.get(new Name(store, name));
    }

    /** What the mappings have declared so far, by name. */
    public Map<String, Distribution> mapped(Store store) {
        return mapped.entrySet().stream()
                .filter(each -> each.getKey().store() == store)
                .collect(Collectors.toMap(each -> each.getKey().name(), Map.Entry::getValue));
    }

    /** The entities' datasets that have been declared so far. Unlike {@link #entries}, this starts no mapper. */
    public Stream<Dataset> datasets(Store store) {
        return datasets.stream().filter(dataset -> dataset.store() == store);
    }

    /** The entities of every mapper in both stores. */
    public List<Entry> entries() {
        return sources.get().flatMap(source -> source.entries().stream()).toList();
    }
}

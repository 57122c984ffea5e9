package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.catalog.MongoCatalog;
import io.ringroute.internal.placement.Store;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.PatternMatchUtils;

/**
 * MongoDB settings for all shards.
 *
 * @param options Connection string options for every shard, such as maxPoolSize. A shard's own URI overrides them.
 * @param collections Keys or places of collections that have no entity class, or whose names are made at run time.
 */
@ConfigurationProperties("ringroute.mongodb")
public record RingrouteMongoProperties(
        @DefaultValue Map<String, String> options,
        @DefaultValue List<CollectionKeys> collections) {

    public List<MongoCatalog.Configured> keys() {
        return collections.stream()
                .filter(entry -> entry.place() == null)
                .map(CollectionKeys::checked)
                .toList();
    }

    public void configurePlaces(Catalog catalog) {
        for (CollectionKeys entry : collections) {
            if (entry.place() != null) {
                String pattern = entry.nameOfPlace();
                catalog.configure(
                        Store.MONGODB,
                        name -> PatternMatchUtils.simpleMatch(pattern, name),
                        entry.place().distribution());
            }
        }
    }

    /**
     * The key of one collection, or its place if it has no key.
     *
     * @param name The collection's name, in which * stands for any text.
     * @param key The path of each part of the key, such as /region or /customer/id.
     * @param splitKey The path of the split key.
     * @param scoped Whether a scope limits the collection to the scope's key.
     * @param place Where the documents are if they belong to no key: home, reference for a copy on every shard, or local to each shard.
     */
    public record CollectionKeys(
            @Nullable String name,
            @DefaultValue List<String> key,
            @Nullable String splitKey,
            @DefaultValue("true") boolean scoped,
            @Nullable Place place) {

        private String nameOfPlace() {
            if (name == null || name.isBlank() || !key.isEmpty() || splitKey != null) {
                throw new SetupException(
                        "An entry of ringroute.mongodb.collections with a place is not valid.",
                        "Give it a name, no key, and the place home, reference or local.");
            }
            return name;
        }

        MongoCatalog.Configured checked() {
            if (name == null || name.isBlank() || key.isEmpty() || key.size() > KeyText.MAX_PARTS) {
                throw new SetupException(
                        "An entry of ringroute.mongodb.collections is incomplete.",
                        "Give it a name, and a key of 1 to " + KeyText.MAX_PARTS + " paths or a place.");
            }
            return new MongoCatalog.Configured(
                    name,
                    new KeyDefinition(
                            key.stream().map(CollectionKeys::field).toList(),
                            splitKey == null ? null : field(splitKey)),
                    scoped);
        }

        private static KeyDefinition.Field field(String path) {
            if (!path.matches("/?[^/.$\\s][^/.]*([/.][^/.$][^/.]*)*") || !path.equals(path.strip())) {
                throw new SetupException(
                        KeyText.quote(path) + " in ringroute.mongodb.collections is not a key path.",
                        "Write it like /region or /customer/id.");
            }
            return new KeyDefinition.Field(path.replaceFirst("^/", "").replace('/', '.'), KeyType.UNTYPED);
        }
    }
}

package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.cache.CacheProperties;
import io.ringroute.internal.insight.InsightProperties;
import io.ringroute.internal.tenant.TenantProperties;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.core.ResolvableType;

/** A node in the tree of the settings that exist under {@code ringroute}, as the records that bind them describe it. */
public sealed interface Setting {

    /** Every record that binds settings. A name that none of them has stops the start. */
    List<Class<?>> RECORDS = List.of(
            RingrouteProperties.class,
            RingrouteMongoProperties.class,
            RingrouteJdbcProperties.class,
            TenantProperties.class,
            CacheProperties.class,
            InsightProperties.class);

    record Group(SortedMap<String, Setting> members) implements Setting {}

    record ListOf(Setting element) implements Setting {}

    /** The one map whose keys are ours to check. */
    record Shards(Setting shard) implements Setting {}

    /** Another library's settings, which are handed on. */
    record Options() implements Setting {}

    record Value(Class<?> type) implements Setting {}

    static Group root() {
        Group root = new Group(new TreeMap<>());
        for (Class<?> type : RECORDS) {
            String prefix = Objects.requireNonNull(type.getAnnotation(ConfigurationProperties.class))
                    .value();
            if (prefix.equals("ringroute")) {
                root.members.putAll(group(type).members);
            } else {
                root.members.put(prefix.substring("ringroute.".length()), group(type));
            }
        }
        return root;
    }

    /** What is left of a name once Boot's relaxed binding has ignored case and punctuation. */
    static String uniform(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "");
    }

    private static Group group(Class<?> type) {
        Group group = new Group(new TreeMap<>());
        for (RecordComponent component : type.getRecordComponents()) {
            group.members.put(
                    DataObjectPropertyName.toDashedForm(component.getName()),
                    of(ResolvableType.forType(component.getGenericType())));
        }
        return group;
    }

    private static Setting of(ResolvableType type) {
        Class<?> raw = type.toClass();
        if (raw == List.class) {
            return new ListOf(of(type.getGeneric(0)));
        } else if (raw == Map.class) {
            return type.getGeneric(1).toClass().isRecord() ? new Shards(of(type.getGeneric(1))) : new Options();
        }
        return raw.isRecord() ? group(raw) : new Value(raw);
    }
}

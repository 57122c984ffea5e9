package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.cache.CacheProperties;
import io.ringroute.internal.insight.InsightProperties;
import io.ringroute.internal.tenant.TenantProperties;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Locale;
import java.util.SortedMap;
import java.util.TreeMap;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.core.ResolvableType;

/** The settings that exist under {@code ringroute}: the components of the records that bind them. */
public final class Settings {

    /** The records with a prefix of their own, such as {@code ringroute.jdbc}. A new one must be listed here. */
    private static final List<Class<?>> GROUPS = List.of(
            RingrouteMongoProperties.class,
            RingrouteJdbcProperties.class,
            TenantProperties.class,
            CacheProperties.class,
            InsightProperties.class);

    static final ResolvableType ROOT = ResolvableType.forClass(RingrouteProperties.class);

    private Settings() {}

    /** The name and type of each setting directly under a record. */
    static SortedMap<String, ResolvableType> in(ResolvableType group) {
        SortedMap<String, ResolvableType> members = new TreeMap<>();
        for (RecordComponent component : group.toClass().getRecordComponents()) {
            members.put(
                    DataObjectPropertyName.toDashedForm(component.getName()),
                    ResolvableType.forType(component.getGenericType()));
        }
        if (group.equals(ROOT)) {
            for (Class<?> type : GROUPS) {
                String prefix = type.getAnnotationsByType(ConfigurationProperties.class)[0].value();
                members.put(prefix.substring("ringroute.".length()), ResolvableType.forClass(type));
            }
        }
        return members;
    }

    /** What is left of a name once Boot's relaxed binding has ignored case and punctuation. */
    public static String uniform(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "");
    }
}

package io.ringroute.internal.jpa.unit;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import jakarta.persistence.metamodel.Attribute;
import jakarta.persistence.metamodel.Bindable;
import jakarta.persistence.metamodel.ManagedType;
import jakarta.persistence.metamodel.Metamodel;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Knows from which entities the associations lead to a reference entity, of whose rows every shard has a copy. */
final class ReferenceReach {

    private final Metamodel metamodel;
    private final JpaCatalog catalog;
    private final Map<Class<?>, Boolean> known = new ConcurrentHashMap<>();

    ReferenceReach(Metamodel metamodel, JpaCatalog catalog) {
        this.metamodel = metamodel;
        this.catalog = catalog;
    }

    boolean startsAt(Class<?> entity) {
        return known.computeIfAbsent(entity, start -> reaches(start, new HashSet<>()));
    }

    private boolean reaches(Class<?> type, Set<Class<?>> seen) {
        Dataset dataset = catalog.datasetOf(type);
        if (dataset != null && catalog.isReference(dataset)) {
            return true;
        } else if (!seen.add(type)) {
            return false;
        }
        for (ManagedType<?> each : metamodel.getManagedTypes()) {
            if (type.isAssignableFrom(each.getJavaType())) {
                for (Attribute<?, ?> attribute : each.getAttributes()) {
                    if (attribute.getPersistentAttributeType() != Attribute.PersistentAttributeType.BASIC
                            && attribute instanceof Bindable<?> target
                            && reaches(target.getBindableJavaType(), seen)) {
                        return true;
                    }
                }
            }
        }
        return false;
    }
}

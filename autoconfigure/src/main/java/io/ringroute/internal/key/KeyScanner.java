package io.ringroute.internal.key;

import io.ringroute.PartitionKey;
import io.ringroute.SplitKey;
import java.lang.annotation.Annotation;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads and checks the key annotations of one class. */
final class KeyScanner {

    /** By simple name, because none of the libraries that define them is required. */
    private static final Set<String> NOT_EMBEDDED =
            Set.of("ManyToOne", "OneToOne", "DBRef", "DocumentReference", "Transient", "Any");

    private static final String AGGREGATE = "org.springframework.data.relational.core.mapping.Table";
    private static final Set<String> ID = Set.of("Id", "MongoId");

    private record Found(
            String path,
            Class<?> holder,
            Class<?> type,
            List<AccessibleObject> accessors,
            @Nullable PartitionKey key,
            boolean split) {}

    private final Class<?> entityType;
    private final List<String> foreignAnnotations = new ArrayList<>();

    private KeyScanner(Class<?> entityType) {
        this.entityType = entityType;
    }

    static @Nullable EntityKey scan(Class<?> type) {
        return new KeyScanner(type).scan();
    }

    private @Nullable EntityKey scan() {
        List<Found> found = find(entityType, "", List.of(), new HashSet<>());
        List<Found> parts = found.stream().filter(each -> each.key() != null).toList();
        List<Found> splits = found.stream().filter(Found::split).toList();
        if (parts.isEmpty()) {
            if (!foreignAnnotations.isEmpty()) {
                throw mistake(
                        "has " + foreignAnnotations.get(0) + ", which Ringroute does not read",
                        "Import io.ringroute.PartitionKey.");
            }
            if (splits.stream().anyMatch(split -> split.accessors().size() == 1)) {
                throw mistake("has a @SplitKey but no @PartitionKey", "Mark the partition's key too.");
            }
            return null;
        }
        if (parts.size() > KeyText.MAX_PARTS) {
            throw mistake("has " + parts.size() + " @PartitionKey fields", "Use at most " + KeyText.MAX_PARTS + ".");
        }
        if (splits.size() > 1 || splits.stream().anyMatch(parts::contains)) {
            throw mistake(
                    "has more than one @SplitKey, or one on its key", "Put one @SplitKey on a field outside the key.");
        }
        SortedMap<Integer, KeyProperty> ranked = new TreeMap<>();
        boolean scoped = true;
        for (Found part : parts) {
            PartitionKey annotation = Objects.requireNonNull(part.key());
            scoped &= annotation.scoped();
            if (ranked.put(annotation.order(), property(part)) != null) {
                throw mistake(
                        "has several @PartitionKey fields with order " + annotation.order(),
                        "Give each part its own order.");
            }
        }
        return new EntityKey(
                entityType, List.copyOf(ranked.values()), splits.isEmpty() ? null : property(splits.get(0)), scoped);
    }

    private List<Found> find(Class<?> type, String prefix, List<AccessibleObject> via, Set<Class<?>> enclosing) {
        if (isLeaf(type) || !enclosing.add(type)) {
            return List.of();
        }
        Map<String, Found> own = new TreeMap<>();
        List<Found> nested = new ArrayList<>();
        for (Class<?> owner :
                Accessors.hierarchy(type).filter(each -> !isLeaf(each)).toList()) {
            for (Field field : owner.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers()) || field.isSynthetic()) {
                    continue;
                }
                Class<?> fieldType = resolve(field.getGenericType(), field.getType(), type);
                if (isMarked(field, prefix + field.getName())) {
                    own.putIfAbsent(field.getName(), found(field, type, field.getName(), fieldType, prefix, via));
                } else if (!isLeaf(fieldType) && isEmbedded(field, type)) {
                    nested.addAll(find(
                            fieldType, prefix + field.getName() + ".", extend(via, type, field.getName()), enclosing));
                }
            }
            for (Method getter : gettersOf(owner)) {
                String name = propertyName(getter);
                if (isMarked(getter, prefix + name)) {
                    own.putIfAbsent(
                            name,
                            found(
                                    getter,
                                    type,
                                    name,
                                    resolve(getter.getGenericReturnType(), getter.getReturnType(), type),
                                    prefix,
                                    via));
                }
            }
        }
        enclosing.remove(type);
        addConstructorKeys(type, prefix, via, own);
        // An entity with a key of its own may embed a copy of another entity, whose key is then just a field.
        boolean hasOwnKey = own.values().stream().anyMatch(each -> each.key() != null);
        nested.removeIf(each -> hasOwnKey && !extendsKey(each, own.values()));
        return Stream.concat(own.values().stream(), nested.stream()).toList();
    }

    /** Kotlin puts a constructor property's annotation on the parameter, and a missed key would leave the entity without a tenant filter. */
    private void addConstructorKeys(Class<?> type, String prefix, List<AccessibleObject> via, Map<String, Found> own) {
        boolean markedElsewhere = own.values().stream().anyMatch(each -> each.key() != null);
        List<Parameter> marked = Accessors.hierarchy(type)
                .filter(each -> !isLeaf(each))
                .flatMap(owner -> Stream.of(owner.getDeclaredConstructors()))
                .filter(constructor -> !constructor.isSynthetic())
                .flatMap(constructor -> Stream.of(constructor.getParameters()))
                .filter(parameter -> parameter.isAnnotationPresent(PartitionKey.class))
                .toList();
        for (Parameter parameter : marked) {
            String name = parameter.getName();
            if (Accessors.find(type, name) != null) {
                Class<?> valueType = resolve(parameter.getParameterizedType(), parameter.getType(), type);
                own.putIfAbsent(name, found(parameter, type, name, valueType, prefix, via));
            } else if (!markedElsewhere) {
                throw mistake(
                        "has @PartitionKey on the constructor parameter '" + prefix + name + "', which names no field",
                        "Put it on the field; in Kotlin, write @field:PartitionKey.");
            }
        }
    }

    /** A nested field joins an entity's own key only where its annotation says so: a rank of its own, or a lone split key. */
    private boolean extendsKey(Found nested, Collection<Found> own) {
        Class<?> holder = ((java.lang.reflect.Member)
                        nested.accessors().get(nested.accessors().size() - 1))
                .getDeclaringClass();
        if (hasAnnotation(holder, Set.of("Document", "Entity", "Table"))) {
            return false;
        }
        PartitionKey key = nested.key();
        return key == null
                ? own.stream().noneMatch(Found::split)
                : own.stream().map(Found::key).noneMatch(each -> each != null && each.order() == key.order());
    }

    private static List<Method> gettersOf(Class<?> owner) {
        return Stream.concat(
                        Stream.of(owner.getDeclaredMethods()),
                        Stream.of(owner.getInterfaces()).flatMap(each -> Stream.of(each.getMethods())))
                .filter(Accessors::isGetter)
                .toList();
    }

    private Found found(
            AnnotatedElement member,
            Class<?> type,
            String name,
            Class<?> valueType,
            String prefix,
            List<AccessibleObject> via) {
        return new Found(
                prefix + name,
                type,
                valueType,
                extend(via, type, name),
                member.getAnnotation(PartitionKey.class),
                member.isAnnotationPresent(SplitKey.class));
    }

    private List<AccessibleObject> extend(List<AccessibleObject> via, Class<?> type, String name) {
        AccessibleObject accessor = Accessors.find(type, name);
        if (accessor == null) {
            throw mistake(
                    "has a field '" + name + "' that Ringroute may not read", "Open its package to io.ringroute.");
        }
        return Stream.concat(via.stream(), Stream.of(accessor)).toList();
    }

    private boolean isMarked(AccessibleObject member, String path) {
        for (Annotation annotation : member.getAnnotations()) {
            Class<?> type = annotation.annotationType();
            if (type != PartitionKey.class && type.getSimpleName().equals("PartitionKey")) {
                foreignAnnotations.add("@" + type.getName() + " on '" + path + "'");
            }
        }
        return member.isAnnotationPresent(PartitionKey.class) || member.isAnnotationPresent(SplitKey.class);
    }

    private KeyProperty property(Found found) {
        List<AccessibleObject> members = membersOf(found);
        if (members.stream().anyMatch(member -> hasAnnotation(member, Set.of("ManyToOne")))) {
            return association(found);
        }
        KeyType type = KeyType.of(found.type());
        if (type == null) {
            throw mistake(
                    "has the key field '" + found.path() + "' of the unsupported type "
                            + found.type().getName(),
                    KeyType.SUPPORTED);
        }
        boolean id = found.accessors().size() == 1
                && (Set.of("id", "_id").contains(found.path())
                        || members.stream().anyMatch(member -> hasAnnotation(member, ID)));
        // Spring Data JDBC leaves any id of 0 to the database.
        boolean generated = members.stream().anyMatch(member -> hasAnnotation(member, Set.of("GeneratedValue")))
                || Stream.of(found.holder().getAnnotations())
                        .anyMatch(each -> each.annotationType().getName().equals(AGGREGATE));
        return new KeyProperty(
                found.path(),
                found.type(),
                type,
                found.accessors(),
                null,
                id,
                id && generated && found.type().isPrimitive());
    }

    /** The property's getter and its field, either of which may have the mapping's annotations. */
    private static List<AccessibleObject> membersOf(Found found) {
        AccessibleObject accessor = found.accessors().get(found.accessors().size() - 1);
        Field field = Accessors.field(
                found.holder(), found.path().substring(found.path().lastIndexOf('.') + 1));
        return field == null ? List.of(accessor) : List.of(accessor, field);
    }

    /** On a {@code @ManyToOne}, the key is the id of the association's target. */
    private KeyProperty association(Found found) {
        Class<?> target = found.type();
        Map<String, Class<?>> ids = new TreeMap<>();
        Accessors.hierarchy(target).forEach(owner -> {
            Stream.of(owner.getDeclaredFields())
                    .filter(field -> hasAnnotation(field, ID))
                    .forEach(field ->
                            ids.put(field.getName(), resolve(field.getGenericType(), field.getType(), target)));
            gettersOf(owner).stream()
                    .filter(getter -> hasAnnotation(getter, ID))
                    .forEach(getter -> ids.put(
                            propertyName(getter),
                            resolve(getter.getGenericReturnType(), getter.getReturnType(), target)));
        });
        Map.Entry<String, Class<?>> id =
                ids.size() == 1 ? ids.entrySet().iterator().next() : null;
        KeyType type = id == null ? null : KeyType.of(id.getValue());
        if (id == null || type == null) {
            throw mistake(
                    "has its key on the association '" + found.path() + "', but " + target.getSimpleName()
                            + " has no single @Id that can be a key",
                    "Put @PartitionKey on a basic attribute, or give " + target.getSimpleName() + " one @Id. "
                            + KeyType.SUPPORTED);
        }
        return new KeyProperty(
                found.path(),
                id.getValue(),
                type,
                found.accessors(),
                new KeyProperty.Target(
                        target,
                        id.getKey(),
                        extend(List.of(), target, id.getKey()).get(0)),
                false,
                false);
    }

    private static boolean isEmbedded(Field field, Class<?> owner) {
        AccessibleObject accessor = Accessors.find(owner, field.getName());
        return accessor != null
                && !Modifier.isTransient(field.getModifiers())
                && !hasAnnotation(field, NOT_EMBEDDED)
                && !hasAnnotation(accessor, NOT_EMBEDDED);
    }

    private static boolean hasAnnotation(AnnotatedElement element, Set<String> simpleNames) {
        return Stream.of(element.getAnnotations())
                .anyMatch(each -> simpleNames.contains(each.annotationType().getSimpleName()));
    }

    private static boolean isLeaf(Class<?> type) {
        return type.isPrimitive()
                || type.isArray()
                || type.isInterface()
                || KeyType.of(type) != null
                || Accessors.isJdk(type);
    }

    /** Finds what a subclass has put for a type variable, as in {@code Order extends Owned<UUID>}. */
    private static Class<?> resolve(Type declared, Class<?> erased, Class<?> subclass) {
        Map<Type, Type> arguments = new HashMap<>();
        Accessors.hierarchy(subclass).forEach(each -> {
            if (each.getGenericSuperclass() instanceof ParameterizedType parent) {
                TypeVariable<?>[] variables = ((Class<?>) parent.getRawType()).getTypeParameters();
                for (int i = 0; i < variables.length; i++) {
                    Type argument = parent.getActualTypeArguments()[i];
                    arguments.put(variables[i], arguments.getOrDefault(argument, argument));
                }
            }
        });
        return arguments.get(declared) instanceof Class<?> resolved ? resolved : erased;
    }

    private static String propertyName(Method getter) {
        String name = getter.getName();
        return name.length() > 3 && name.startsWith("get") && Character.isUpperCase(name.charAt(3))
                ? Character.toLowerCase(name.charAt(3)) + name.substring(4)
                : name;
    }

    private SetupException mistake(String problem, String remedy) {
        return new SetupException(entityType.getName() + " " + problem + ".", remedy);
    }
}

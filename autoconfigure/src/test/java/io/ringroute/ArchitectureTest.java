package io.ringroute;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaField;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.ringroute.internal.key.PrivateField;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.util.ReflectionUtils;

/** Holds the arrows between the packages, and keeps state out of static fields. */
class ArchitectureTest {

    private static final String INTERNAL = "io.ringroute.internal.";
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .importUrl(Partitions.class.getProtectionDomain().getCodeSource().getLocation());

    /** What each package may use, and with it whatever that may use. */
    private static final Map<String, List<String>> ARROWS = Map.ofEntries(
            Map.entry("key", List.of()),
            Map.entry("placement", List.of("key")),
            Map.entry("topology", List.of("placement")),
            Map.entry("scope", List.of("key")),
            Map.entry("catalog", List.of("topology")),
            Map.entry("cutover", List.of("topology")),
            Map.entry("scatter", List.of("cutover")),
            Map.entry("routing", List.of("scope", "catalog", "scatter")),
            // A capability knows no store: the stores implement its interfaces.
            Map.entry("tenant", List.of("routing")),
            Map.entry("cache", List.of("routing")),
            Map.entry("insight", List.of("routing")),
            Map.entry("rebalance", List.of("routing")),
            Map.entry("mongodb", List.of("insight", "rebalance")),
            Map.entry("jdbc", List.of("insight", "rebalance")),
            Map.entry("relational", List.of("jdbc")),
            Map.entry("jpa", List.of("relational")),
            Map.entry("datajdbc", List.of("relational")),
            Map.entry("actuate", List.of("tenant", "mongodb", "jpa", "datajdbc")),
            Map.entry("autoconfigure", List.of("actuate", "cache")));

    @Test
    void packagesUseOnlyWhatIsBelowThem() {
        assertThat(PRODUCT.stream()
                        .map(JavaClass::getPackageName)
                        .filter(name -> name.startsWith(INTERNAL))
                        .map(name -> name.substring(INTERNAL.length()).split("\\.", -1)[0])
                        .distinct())
                .isNotEmpty()
                .isSubsetOf(ARROWS.keySet());
        for (String name : ARROWS.keySet()) {
            Set<String> forbidden = new TreeSet<>(ARROWS.keySet());
            reachableFrom(name).forEach(forbidden::remove);
            noClasses()
                    .that()
                    .resideInAPackage(INTERNAL + name + "..")
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(packages(forbidden))
                    .allowEmptyShould(true)
                    .check(PRODUCT);
        }
    }

    @Test
    void noFoldersFormACycle() {
        slices().matching(INTERNAL + "(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    @Test
    void theCoreNeedsNoDriverAndTheRingNoSpring() {
        noClasses()
                .that()
                .resideInAnyPackage(packages(reachableFrom("routing").toList()))
                .or()
                .resideInAPackage("io.ringroute")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("com.mongodb..", "org.hibernate..", "jakarta.persistence..", "com.zaxxer..")
                .check(PRODUCT);
        noClasses()
                .that()
                .resideInAnyPackage("io.ringroute", INTERNAL + "placement..")
                .and()
                .doNotBelongToAnyOf(TenantSource.class)
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.springframework..")
                .check(PRODUCT);
    }

    @Test
    void thePublicApiShowsNothingInternal() {
        classes()
                .that()
                .resideOutsideOfPackage(INTERNAL + ".")
                .should()
                .resideInAPackage("io.ringroute")
                .check(PRODUCT);
        assertThat(PRODUCT.stream()
                        .filter(type -> type.getPackageName().equals("io.ringroute")
                                && type.getModifiers().contains(JavaModifier.PUBLIC))
                        .flatMap(type -> type.getMembers().stream())
                        .filter(member -> member.getModifiers().contains(JavaModifier.PUBLIC)))
                .isNotEmpty()
                .noneMatch(member -> member.getAllInvolvedRawTypes().stream()
                        .anyMatch(type -> type.getName().contains(INTERNAL)));
    }

    /** Any other way to a private field could fail in silence, or long after the start. */
    @Test
    void privateFieldsAreReadInOneWay() {
        noClasses()
                .that()
                .resideOutsideOfPackage(INTERNAL + "key")
                .should()
                .dependOnClassesThat()
                .areAssignableTo(DirectFieldAccessor.class)
                .check(PRODUCT);
    }

    @Test
    void eachLibrarysPrivateFieldsAreListedInOnePlace() {
        assertThat(PRODUCT.get(PrivateField.class).getMethodCallsToSelf().stream()
                        .filter(call -> call.getName().equals("of"))
                        .map(call -> call.getOriginOwner())
                        .map(JavaClass::getSimpleName))
                .containsOnly("PrivateField", "SpringField", "HibernateFields", "DriverInternals", "MariaDbSockets");
    }

    @Test
    void theMongoDriversInternalsAreUsedInOnePlace() {
        noClasses()
                .that()
                .resideOutsideOfPackage(INTERNAL + "mongodb.internals")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("com.mongodb..internal..")
                .check(PRODUCT);
    }

    /** Two applications can share a JVM. */
    @Test
    void noStateIsStatic() {
        fields().that()
                .areStatic()
                .and()
                .doNotHaveModifier(JavaModifier.SYNTHETIC)
                .should()
                .beFinal()
                .check(PRODUCT);
        assertThat(PRODUCT.stream()
                        .flatMap(type -> type.getFields().stream())
                        .filter(field -> field.getModifiers().contains(JavaModifier.STATIC) && holdsState(field))
                        .map(JavaField::getFullName))
                .isEmpty();
    }

    private static boolean holdsState(JavaField field) {
        JavaClass type = field.getRawType();
        if (type.isAssignableTo(ThreadLocal.class)
                || type.isAssignableTo(Executor.class)
                || type.getPackageName().startsWith("java.util.concurrent.atomic")) {
            return true;
        } else if (!type.isAssignableTo(Collection.class) && !type.isAssignableTo(Map.class)) {
            return false;
        }
        var reflected = field.reflect();
        ReflectionUtils.makeAccessible(reflected);
        return !ReflectionUtils.getField(reflected, null).getClass().getName().matches(".*(Immutable|Unmodifiable).*");
    }

    private static Stream<String> reachableFrom(String name) {
        return Stream.concat(Stream.of(name), ARROWS.get(name).stream().flatMap(ArchitectureTest::reachableFrom));
    }

    private static String[] packages(Collection<String> names) {
        return names.stream().map(name -> INTERNAL + name + "..").toArray(String[]::new);
    }
}

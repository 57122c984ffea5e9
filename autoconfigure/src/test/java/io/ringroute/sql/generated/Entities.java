package io.ringroute.sql.generated;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.tools.ToolProvider;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;

/** An application with the entities that the property "entities" names, and the compiler of those. */
@EnableAutoConfiguration
public class Entities {

    private static final AtomicInteger CLASSES = new AtomicInteger();

    private static final String IMPORTS = """
package io.ringroute.sql.generated;
import io.ringroute.PartitionKey;
import jakarta.persistence.*;
import org.hibernate.annotations.ColumnTransformer;
import org.hibernate.annotations.JdbcTypeCode;
import org.hibernate.type.SqlTypes;
""";

    @Bean
    PersistenceManagedTypes managedTypes(@Value("${entities}") List<String> names) {
        return PersistenceManagedTypes.of(names.toArray(String[]::new));
    }

    /** The source of each entity's fields. */
    public static List<String> fields(GeneratedSchema schema) {
        return schema.families.stream()
                .map(family -> family.get(0).keyMappings)
                .map(mappings -> IntStream.range(0, mappings.size())
                        .mapToObj(i -> mappings.get(i).field("k" + i, i))
                        .collect(Collectors.joining(" ", "@Id public Long mark; ", "")))
                .toList();
    }

    /** Compiles and loads a class for each family. */
    public static List<Class<?>> compile(GeneratedSchema schema, Path folder)
            throws IOException, IllegalAccessException {
        List<String> arguments = new ArrayList<>(
                List.of("-proc:none", "-cp", System.getProperty("java.class.path"), "-d", folder.toString()));
        List<String> names = new ArrayList<>();
        for (String fields : fields(schema)) {
            String name = "Entity" + CLASSES.incrementAndGet();
            String source = "%s @Entity(name = \"%s\") public class %s { %s }"
                    .formatted(IMPORTS, schema.families.get(names.size()).get(0).name, name, fields);
            arguments.add(
                    Files.writeString(folder.resolve(name + ".java"), source).toString());
            names.add(name);
        }
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments.toArray(String[]::new)))
                .isZero();
        Path compiled = folder.resolve(Entities.class.getPackageName().replace('.', '/'));
        List<Class<?>> classes = new ArrayList<>();
        for (String name : names) {
            classes.add(MethodHandles.lookup().defineClass(Files.readAllBytes(compiled.resolve(name + ".class"))));
        }
        return classes;
    }
}

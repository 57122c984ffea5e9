package io.ringroute.internal.autoconfigure.properties;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.core.ResolvableType;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The settings that are accepted, those that the metadata describes and those in the manual are the same. */
class SettingsTest {

    /** The metadata stops at a list or a map, whose members an IDE reads from their type. */
    private static Stream<String> names(String prefix, ResolvableType type, boolean deep) {
        if (type.toClass().isRecord()) {
            return Settings.in(type).entrySet().stream()
                    .flatMap(member -> names(prefix + "." + member.getKey(), member.getValue(), deep));
        } else if (deep && type.asMap().getGeneric(1).toClass().isRecord()) {
            return names(prefix + ".<name>", type.getGeneric(1), true);
        } else if (deep && type.asCollection().getGeneric(0).toClass().isRecord()) {
            return names(prefix + "[]", type.getGeneric(0), true);
        }
        return Stream.of(prefix);
    }

    @Test
    void theMetadataDescribesEveryProperty() throws Exception {
        JsonNode properties = JsonMapper.shared()
                .readTree(Files.readString(Path.of(Settings.class
                                .getProtectionDomain()
                                .getCodeSource()
                                .getLocation()
                                .toURI())
                        .resolve("META-INF/spring-configuration-metadata.json")))
                .get("properties");

        assertThat(properties
                        .valueStream()
                        .map(each -> each.get("name").asString())
                        .filter(name -> !name.startsWith("management.endpoint.partitions.")))
                .containsExactlyInAnyOrderElementsOf(
                        names("ringroute", Settings.ROOT, false).toList());
        assertThat(properties.values())
                .allSatisfy(each -> assertThat(each.path("description").asString(""))
                        .as(each.toString())
                        .endsWith("."));
    }

    @Test
    void theManualListsEverySetting() throws IOException {
        assertThat(Files.readString(Path.of("../docs/configuration.md")))
                .contains(names("", Settings.ROOT, true)
                        .map(name -> "`" + name.substring(1) + "`")
                        .toList());
    }
}

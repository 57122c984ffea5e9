<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.ringroute</groupId>
  <artifactId>ringroute-parent</artifactId>
  <version>0.2.0</version>
  <packaging>pom</packaging>
  <name>Ringroute</name>
  <description>Multi-tenant data routing for Spring Boot, over MongoDB and SQL.</description>

  <modules>
    <module>autoconfigure</module>
    <module>starter</module>
    <module>sample-app</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <!-- Fixed, so that two builds of one commit give the same bytes. -->
    <project.build.outputTimestamp>2026-01-01T00:00:00Z</project.build.outputTimestamp>
    <maven.compiler.release>17</maven.compiler.release>
    <maven.compiler.parameters>true</maven.compiler.parameters>
    <spring-boot.version>4.2.0</spring-boot.version>
    <hash4j.version>0.31.0</hash4j.version>
    <jsqlparser.version>5.4</jsqlparser.version>
    <mybatis.version>3.6.0</mybatis.version>
    <mongo-java-server.version>1.47.0</mongo-java-server.version>
    <archunit.version>1.5.1</archunit.version>
    <!-- Tests that take minutes each. To run them: -Dgroups=long -DexcludedGroups= -->
    <excludedGroups>long</excludedGroups>
    <!-- Passed on to the tests. The profiles below change them. -->
    <tests.quick>false</tests.quick>
    <tests.timeout>disabled_on_debug</tests.timeout>
    <!-- Only the sample application runs, so that spring-boot:run works from the root. -->
    <spring-boot.run.skip>true</spring-boot.run.skip>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-dependencies</artifactId>
        <version>${spring-boot.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>de.bwaldvogel</groupId>
        <artifactId>mongo-java-server</artifactId>
        <version>${mongo-java-server.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
          <configuration>
            <archive>
              <manifest>
                <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
              </manifest>
              <manifestEntries>
                <Automatic-Module-Name>${module.name}</Automatic-Module-Name>
              </manifestEntries>
            </archive>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.6.1</version>
          <configuration>
            <!-- The optimising compiler costs tests more than it gains. Without it, the default code cache is too small. -->
            <argLine>-Xms1g -Xmx2g -XX:MetaspaceSize=256m -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC</argLine>
            <!-- Many tests wait for servers. This order keeps the longest ones from coming last. -->
            <forkCount>2</forkCount>
            <runOrder>reversealphabetical</runOrder>
            <redirectTestOutputToFile>true</redirectTestOutputToFile>
            <systemPropertyVariables>
              <tests.quick>${tests.quick}</tests.quick>
              <junit.jupiter.execution.timeout.mode>${tests.timeout}</junit.jupiter.execution.timeout.mode>
            </systemPropertyVariables>
          </configuration>
        </plugin>
        <plugin>
          <groupId>org.springframework.boot</groupId>
          <artifactId>spring-boot-maven-plugin</artifactId>
          <version>${spring-boot.version}</version>
        </plugin>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
          <configuration>
            <java>
              <palantirJavaFormat>
                <version>2.103.0</version>
              </palantirJavaFormat>
            </java>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>

  <profiles>
    <!-- Every test that needs no server process. A test is skipped when it asks Prerequisites for a program. -->
    <profile>
      <id>quick</id>
      <properties>
        <tests.quick>true</tests.quick>
        <maven.javadoc.skip>true</maven.javadoc.skip>
        <maven.source.skip>true</maven.source.skip>
      </properties>
    </profile>
    <!-- These two properties make a single test as long as the caller likes, so they lift the timeout. -->
    <profile>
      <id>long-chaos</id>
      <activation>
        <property>
          <name>chaos.moves</name>
        </property>
      </activation>
      <properties>
        <tests.timeout>disabled</tests.timeout>
      </properties>
    </profile>
    <profile>
      <id>long-differential</id>
      <activation>
        <property>
          <name>differential.cases</name>
        </property>
      </activation>
      <properties>
        <tests.timeout>disabled</tests.timeout>
      </properties>
    </profile>
    <!-- Spotless and Error Prone on all code, NullAway on the source alone. -->
    <profile>
      <id>lint</id>
      <properties>
        <error-prone>-Xplugin:ErrorProne -XepExcludedPaths:.*/target/.* -XepOpt:NullAway:OnlyNullMarked=true</error-prone>
      </properties>
      <build>
        <plugins>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>validate</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <failOnWarning>true</failOnWarning>
              <compilerArgs>
                <arg>-Xlint:rawtypes,unchecked</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths combine.children="append">
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>2.42.0</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>0.14.4</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${error-prone} -Xep:NullAway:ERROR -XepOpt:NullAway:CustomContractAnnotations=org.springframework.lang.Contract</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${error-prone} -Xep:NullAway:OFF</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <!-- "mvn verify -Pbenchmarks" measures in place of testing. See docs/performance.md. -->
    <profile>
      <id>benchmarks</id>
      <properties>
        <maven.test.skip>true</maven.test.skip>
        <shardingsphere.version>5.5.2</shardingsphere.version>
      </properties>
      <modules>
        <module>benchmarks/applications</module>
        <module>benchmarks</module>
      </modules>
    </profile>
  </profiles>
</project>

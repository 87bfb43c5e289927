# shellcheck shell=bash disable=SC2154,SC2034 # extras.sh sets $extras and $checkout, and reads $inputs
# What the tests in tests/names need.

packaged() {
    cp -r "$checkout/workloads/launchers/$1" "packaged-$1"
    mvn --quiet --batch-mode --file "packaged-$1/pom.xml" -Dquarkus.analytics.disabled package
}

jars_named_in() {
    mvn --quiet --batch-mode --file "$checkout/workloads/$1/pom.xml" dependency:copy-dependencies \
        -DoutputDirectory="$extras/$2"
}

server() {
    mkdir "$1"
    mvn --quiet --batch-mode dependency:copy -Dartifact="$2:tar.gz" -DoutputDirectory="$extras/download"
    tar --extract --strip-components=1 --directory "$1" --file download/*.tar.gz
    rm download/*.tar.gz
}

inputs=()
provide rust conda rust rust=1.96
provide tomcat server tomcat org.apache.tomcat:tomcat:10.1.55
provide jetty server jetty org.eclipse.jetty:jetty-home:12.0.25
provide wildfly server wildfly org.wildfly:wildfly-dist:36.0.1.Final
provide spring-boot-loader-2.jar maven spring-boot-loader-2.jar org.springframework.boot:spring-boot-loader:2.7.18
inputs=("$checkout/workloads/natives/pom.xml")
provide natives jars_named_in natives natives
inputs=("$checkout/workloads/launchers/others/pom.xml")
provide launchers jars_named_in launchers/others launchers
for framework in spring quarkus; do
    mapfile -t inputs < <(find "$checkout/workloads/launchers/$framework" -type f | sort)
    provide "packaged-$framework" packaged "$framework"
done

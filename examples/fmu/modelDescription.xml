<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="room" guid="simorph-example-room">
  <CoSimulation modelIdentifier="room" canHandleVariableCommunicationStepSize="true"/>
  <DefaultExperiment startTime="0" stopTime="3600" stepSize="60"/>
  <ModelVariables>
    <ScalarVariable name="temperature" valueReference="0" causality="output"><Real/></ScalarVariable>
    <ScalarVariable name="power" valueReference="1" causality="input"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="initial" valueReference="2" causality="parameter" variability="fixed"><Real start="20"/></ScalarVariable>
    <ScalarVariable name="outside" valueReference="3" causality="parameter" variability="fixed"><Real start="5"/></ScalarVariable>
    <ScalarVariable name="loss" valueReference="4" causality="parameter" variability="fixed"><Real start="50"/></ScalarVariable>
    <ScalarVariable name="capacity" valueReference="5" causality="parameter" variability="fixed"><Real start="100000"/></ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs><Unknown index="1"/></Outputs>
    <InitialUnknowns><Unknown index="1"/></InitialUnknowns>
  </ModelStructure>
</fmiModelDescription>
